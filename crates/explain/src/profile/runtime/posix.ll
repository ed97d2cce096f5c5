
; The part of the runtime that is for POSIX systems: forks, and writing the profile while the program runs.

@memopt.path = weak thread_local global i128 0, align 16
; How many blocks the thread has allocated, and the row and the size of the last one.
@memopt.clock = weak thread_local global i64 0
@memopt.newest.row = weak thread_local global i64 0
@memopt.newest.size = weak thread_local global i64 0

@memopt.signal.variable = private constant [22 x i8] c"MEMOPT_PROFILE_SIGNAL\00"
@memopt.interval.variable = private constant [24 x i8] c"MEMOPT_PROFILE_INTERVAL\00"
@memopt.complaint = private constant [59 x i8] c"memopt: %s is `%s`, and not a whole number: it is ignored\0A\00"
@memopt.no.thread = private constant [71 x i8] c"memopt: cannot start a thread, so the profile is written only at exit\0A\00"

; The list of the modules that are loaded. A node has the next one, and the function that saves the module's counts.
@memopt.modules = weak global ptr null
@memopt.node = internal global [2 x ptr] [ptr null, ptr @memopt.save]
@memopt.is.locked = weak global i8 0
; The process that the shared tables count for.
@memopt.process = weak global i32 0
@memopt.is.signalled = weak global i8 0

; The first module to start runs the thread that writes the profile.
@memopt.is.serving = internal global i8 0
@memopt.server = internal global ptr null
@memopt.signal = internal global i32 0
@memopt.interval = internal global i32 0

declare i32 @getpid()
declare i64 @strtol(ptr, ptr, i32)
declare i32 @pthread_atfork(ptr, ptr, ptr)
; Before glibc 2.34, a program has these only if it is linked with `-pthread`.
declare extern_weak i32 @pthread_create(ptr, ptr, ptr, ptr)
declare extern_weak i32 @pthread_join(ptr, ptr)
declare extern_weak i32 @pthread_sigmask(i32, ptr, ptr)
declare i32 @sigfillset(ptr)
; Not `signal`, which is too common a name for a variable.
declare i32 @sigaction(i32, ptr, ptr)
declare i32 @siginterrupt(i32, i32)
declare i32 @usleep(i32)
declare i32 @dprintf(i32, ptr, ...)

define internal i32 @memopt.process.id() nounwind {
  %id = call i32 @getpid()
  ret i32 %id
}

define internal i1 @memopt.is.absolute(ptr %path) nounwind {
  %first = load i8, ptr %path
  %is.slash = icmp eq i8 %first, 47
  ret i1 %is.slash
}

define internal void @memopt.lock() nounwind {
entry:
  br label %try
try:
  %old = atomicrmw xchg ptr @memopt.is.locked, i8 1 acquire
  %is.taken = icmp ne i8 %old, 0
  br i1 %is.taken, label %wait, label %done
wait:
  %status = call i32 @usleep(i32 1000)
  br label %try
done:
  ret void
}

define internal void @memopt.unlock() nounwind {
  store atomic i8 0, ptr @memopt.is.locked release, align 1
  ret void
}

define internal void @memopt.attach() nounwind {
entry:
  call void @memopt.watch.threads()
  %status = call i32 @pthread_atfork(ptr null, ptr null, ptr @memopt.enter.child)
  call void @memopt.lock()
  %others = load ptr, ptr @memopt.modules
  store ptr %others, ptr @memopt.node
  store ptr @memopt.node, ptr @memopt.modules
  call void @memopt.unlock()
  %is.first = icmp eq ptr %others, null
  br i1 %is.first, label %configure, label %done
configure:
  %id = call i32 @getpid()
  store i32 %id, ptr @memopt.process
  %signal = call i32 @memopt.setting(ptr @memopt.signal.variable)
  %interval = call i32 @memopt.setting(ptr @memopt.interval.variable)
  store i32 %signal, ptr @memopt.signal
  store i32 %interval, ptr @memopt.interval
  call void @memopt.handle.signal(ptr @memopt.note.signal)
  %either = or i32 %signal, %interval
  %is.wanted = icmp ne i32 %either, 0
  br i1 %is.wanted, label %serve, label %done
serve:
  call void @memopt.start.server()
  br label %done
done:
  ret void
}

; The module's code may be about to be unmapped, so nothing may go on using it. Says whether it was the last.
define internal i1 @memopt.detach() nounwind {
entry:
  %was.serving = atomicrmw xchg ptr @memopt.is.serving, i8 0 monotonic
  %must.join = icmp ne i8 %was.serving, 0
  br i1 %must.join, label %join, label %lock
join:
  call void @memopt.handle.signal(ptr inttoptr (i64 1 to ptr)) ; SIG_IGN
  %server = load ptr, ptr @memopt.server
  %status = call i32 @pthread_join(ptr %server, ptr null)
  br label %lock
lock:
  call void @memopt.lock()
  br label %search
search:
  %link = phi ptr [ @memopt.modules, %lock ], [ %node, %search ]
  %node = load ptr, ptr %link
  %is.own = icmp eq ptr %node, @memopt.node
  %is.end = icmp eq ptr %node, null
  %stops = or i1 %is.own, %is.end
  br i1 %stops, label %unlink, label %search
unlink:
  %next = load ptr, ptr @memopt.node
  store ptr %next, ptr %link
  %others = load ptr, ptr @memopt.modules
  call void @memopt.unlock()
  %is.last = icmp eq ptr %others, null
  ret i1 %is.last
}

; A number from the environment. It is 0 if it is not set, or is not a positive number.
define internal i32 @memopt.setting(ptr %variable) nounwind {
entry:
  %end = alloca ptr
  %text = call ptr @getenv(ptr %variable)
  %is.unset = icmp eq ptr %text, null
  br i1 %is.unset, label %none, label %parse
parse:
  %number = call i64 @strtol(ptr %text, ptr %end, i32 10)
  %rest = load ptr, ptr %end
  %next = load i8, ptr %rest
  %is.whole = icmp eq i8 %next, 0
  %fits = icmp ult i64 %number, 100000000
  %is.good = and i1 %is.whole, %fits
  br i1 %is.good, label %good, label %bad
good:
  %narrow = trunc i64 %number to i32
  ret i32 %narrow
bad:
  %status = call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @memopt.complaint, ptr %variable, ptr %text)
  br label %none
none:
  ret i32 0
}

define internal void @memopt.handle.signal(ptr %handler) nounwind {
entry:
  %action = alloca [32 x i64]
  %signal = load i32, ptr @memopt.signal
  %is.unset = icmp eq i32 %signal, 0
  br i1 %is.unset, label %done, label %install
install:
  store [32 x i64] zeroinitializer, ptr %action
  store ptr %handler, ptr %action
  %status = call i32 @sigaction(i32 %signal, ptr %action, ptr null)
  %restarts = call i32 @siginterrupt(i32 %signal, i32 0)
  %has.failed = icmp ne i32 %status, 0
  br i1 %has.failed, label %fail, label %done
fail:
  call void @perror(ptr @memopt.signal.variable)
  store i32 0, ptr @memopt.signal
  br label %done
done:
  ret void
}

; Writing a file is not safe in a handler, so it leaves that to the thread.
define internal void @memopt.note.signal(i32 %signal) nounwind {
  store atomic i8 1, ptr @memopt.is.signalled monotonic, align 1
  ret void
}

; The thread starts with every signal blocked, so that it takes none that the program waits for.
define internal void @memopt.start.server() nounwind {
entry:
  %all = alloca [16 x i64]
  %old = alloca [16 x i64]
  %is.missing = icmp eq ptr @pthread_create, null
  br i1 %is.missing, label %fail, label %start
start:
  %filled = call i32 @sigfillset(ptr %all)
  %set.mask = load i32, ptr @memopt.sig.setmask
  %blocked = call i32 @pthread_sigmask(i32 %set.mask, ptr %all, ptr %old)
  store atomic i8 1, ptr @memopt.is.serving monotonic, align 1
  %error = call i32 @pthread_create(ptr @memopt.server, ptr null, ptr @memopt.serve, ptr null)
  %restored = call i32 @pthread_sigmask(i32 %set.mask, ptr %old, ptr null)
  %has.failed = icmp ne i32 %error, 0
  br i1 %has.failed, label %fail, label %done
fail:
  store atomic i8 0, ptr @memopt.is.serving monotonic, align 1
  %status = call i32 (i32, ptr, ...) @dprintf(i32 2, ptr @memopt.no.thread)
  br label %done
done:
  ret void
}

; Looks ten times a second for a reason to write the profile.
define internal ptr @memopt.serve(ptr %unused) nounwind {
entry:
  %seconds = load i32, ptr @memopt.interval
  %period = mul i32 %seconds, 10
  br label %wait
wait:
  %past = phi i32 [ 0, %entry ], [ %ticks, %look ], [ 0, %finish ]
  %status = call i32 @usleep(i32 100000)
  %is.serving = load atomic i8, ptr @memopt.is.serving monotonic, align 1
  %goes.on = icmp ne i8 %is.serving, 0
  br i1 %goes.on, label %look, label %done
look:
  %ticks = add i32 %past, 1
  %is.time = icmp eq i32 %ticks, %period
  %signals = atomicrmw xchg ptr @memopt.is.signalled, i8 0 monotonic
  %is.asked = icmp ne i8 %signals, 0
  %is.due = or i1 %is.time, %is.asked
  br i1 %is.due, label %lock, label %wait
lock:
  call void @memopt.lock()
  br label %walk
walk:
  %link = phi ptr [ @memopt.modules, %lock ], [ %node, %save ]
  %node = load ptr, ptr %link
  %is.end = icmp eq ptr %node, null
  br i1 %is.end, label %finish, label %save
save:
  %slot = getelementptr ptr, ptr %node, i64 1
  %function = load ptr, ptr %slot
  call void %function()
  br label %walk
finish:
  call void @memopt.save.rows()
  call void @memopt.unlock()
  br label %wait
done:
  ret ptr null
}

; The parent reports what ran before a fork, so the child counts from zero. It has none of the parent's threads.
define internal void @memopt.enter.child() nounwind {
entry:
  %first = load i64, ptr @memopt.heading.size
  %size = load i64, ptr @memopt.size
  br label %clear
clear:
  %offset = phi i64 [ %first, %entry ], [ %next, %clear ]
  %counter = getelementptr i8, ptr @memopt.record, i64 %offset
  %mark = getelementptr i8, ptr @memopt.written, i64 %offset
  store atomic i64 0, ptr %counter monotonic, align 8
  store i64 0, ptr %mark
  %next = add i64 %offset, 8
  %more = icmp ult i64 %next, %size
  br i1 %more, label %clear, label %claim
claim:
  %id = call i32 @getpid()
  %last.id = atomicrmw xchg ptr @memopt.process, i32 %id monotonic
  %is.first = icmp ne i32 %id, %last.id
  br i1 %is.first, label %clear.shared, label %resume
clear.shared:
  call void @memopt.unlock()
  call void @memopt.clear.rows()
  br label %resume
resume:
  %is.serving = load atomic i8, ptr @memopt.is.serving monotonic, align 1
  %must.serve = icmp ne i8 %is.serving, 0
  br i1 %must.serve, label %serve, label %done
serve:
  call void @memopt.start.server()
  br label %done
done:
  ret void
}
