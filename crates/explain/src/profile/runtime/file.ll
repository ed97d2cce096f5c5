
; The runtime of `memopt profile`: its start, its end, and writing the file.

@memopt.variable = private constant [20 x i8] c"MEMOPT_PROFILE_FILE\00"
@memopt.default = private constant [15 x i8] c"memopt.profile\00"
@memopt.subject = private constant [15 x i8] c"memopt profile\00"
@memopt.mode = private constant [3 x i8] c"ab\00"
; Where the program started, or nothing. It is weak so that a library which is loaded later shares the program's.
@memopt.folder = weak global [4096 x i8] zeroinitializer

; The instrumenter defines these for each module.
@memopt.record = external global i8
; What the file has of each word of the record already.
@memopt.written = external global i8
@memopt.size = external constant i64
@memopt.heading.size = external constant i64

; A low priority starts first and ends last, so the program's own constructors and destructors are in between.
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @memopt.start, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @memopt.stop, ptr null }]

declare ptr @getcwd(ptr, i64)
declare ptr @getenv(ptr)
declare ptr @fopen(ptr, ptr)
declare void @setbuf(ptr, ptr)
declare i64 @fwrite(ptr, i64, i64, ptr)
declare i32 @fclose(ptr)
declare void @perror(ptr)
declare ptr @malloc(i64)
declare void @free(ptr)

; Runs before the program's own constructors.
define internal void @memopt.start() nounwind {
entry:
  %first = load i8, ptr @memopt.folder
  %is.known = icmp ne i8 %first, 0
  br i1 %is.known, label %done, label %ask
ask:
  %found = call ptr @getcwd(ptr @memopt.folder, i64 4096)
  %has.failed = icmp eq ptr %found, null
  br i1 %has.failed, label %forget, label %done
forget:
  store i8 0, ptr @memopt.folder
  br label %done
done:
  call void @memopt.attach()
  ret void
}

; Runs after the program's own destructors.
define internal void @memopt.stop() nounwind {
entry:
  %is.last = call i1 @memopt.detach()
  call void @memopt.save()
  br i1 %is.last, label %shared, label %done
shared:
  call void @memopt.save.rows()
  br label %done
done:
  ret void
}

; Writes a number in decimal, and returns the place after it.
define internal ptr @memopt.print(ptr %start, i32 %number) nounwind {
entry:
  %tens = udiv i32 %number, 10
  %has.tens = icmp ne i32 %tens, 0
  br i1 %has.tens, label %lead, label %last
lead:
  %after = call ptr @memopt.print(ptr %start, i32 %tens)
  br label %last
last:
  %to = phi ptr [ %start, %entry ], [ %after, %lead ]
  %units = urem i32 %number, 10
  %value = trunc i32 %units to i8
  %digit = add i8 %value, 48
  store i8 %digit, ptr %to
  %end = getelementptr i8, ptr %to, i64 1
  ret ptr %end
}

; Copies a string with its terminator, unless it reaches %limit, beyond which there is room for a number. If %expands,
; `%p` becomes the process's id. Returns where the terminator is, or else a place from %limit on.
define internal ptr @memopt.copy(ptr %start, ptr %limit, ptr %string, i1 %expands) nounwind {
entry:
  br label %test
test:
  %to = phi ptr [ %start, %entry ], [ %next.to, %look ], [ %after.id, %expand ]
  %from = phi ptr [ %string, %entry ], [ %next.from, %look ], [ %after.pattern, %expand ]
  %is.full = icmp uge ptr %to, %limit
  br i1 %is.full, label %done, label %copy
copy:
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  %next.to = getelementptr i8, ptr %to, i64 1
  %next.from = getelementptr i8, ptr %from, i64 1
  %is.end = icmp eq i8 %byte, 0
  br i1 %is.end, label %done, label %look
look:
  %pair = load i16, ptr %from, align 1
  %is.pattern = icmp eq i16 %pair, u0x7025
  %is.expanded = and i1 %is.pattern, %expands
  br i1 %is.expanded, label %expand, label %test
expand:
  %id = call i32 @memopt.process.id()
  %after.id = call ptr @memopt.print(ptr %to, i32 %id)
  %after.pattern = getelementptr i8, ptr %from, i64 2
  br label %test
done:
  ret ptr %to
}

; The path of a file as seen from where the program started. %buffer has 4,112 bytes.
define internal ptr @memopt.resolve(ptr %name, ptr %buffer) nounwind {
entry:
  %limit = getelementptr i8, ptr %buffer, i64 4095
  %first = load i8, ptr @memopt.folder
  %is.unknown = icmp eq i8 %first, 0
  %is.absolute = call i1 @memopt.is.absolute(ptr %name)
  %stays = or i1 %is.unknown, %is.absolute
  br i1 %stays, label %expand, label %join
join:
  %slash = call ptr @memopt.copy(ptr %buffer, ptr %limit, ptr @memopt.folder, i1 false)
  store i8 47, ptr %slash
  %after = getelementptr i8, ptr %slash, i64 1
  br label %expand
expand:
  %rest = phi ptr [ %buffer, %entry ], [ %after, %join ]
  %end = call ptr @memopt.copy(ptr %rest, ptr %limit, ptr %name, i1 true)
  %fits = icmp ult ptr %end, %limit
  %path = select i1 %fits, ptr %buffer, ptr %name
  ret ptr %path
}

; Appends a record with one write, so that processes which end together do not mix theirs.
define internal void @memopt.append(ptr %record, i64 %size) nounwind {
  %buffer = alloca [4112 x i8]
  %chosen = call ptr @getenv(ptr @memopt.variable)
  %is.unset = icmp eq ptr %chosen, null
  %name = select i1 %is.unset, ptr @memopt.default, ptr %chosen
  %path = call ptr @memopt.resolve(ptr %name, ptr %buffer)
  %file = call ptr @fopen(ptr %path, ptr @memopt.mode)
  %is.closed = icmp eq ptr %file, null
  br i1 %is.closed, label %fail, label %write
write:
  call void @setbuf(ptr %file, ptr null)
  %written = call i64 @fwrite(ptr %record, i64 %size, i64 1, ptr %file)
  %status = call i32 @fclose(ptr %file)
  %is.short = icmp eq i64 %written, 0
  br i1 %is.short, label %fail, label %done
fail:
  call void @perror(ptr %path)
  br label %done
done:
  ret void
}

; Memory for a record, or null and a message.
define internal ptr @memopt.reserve(i64 %size) nounwind {
entry:
  %memory = call ptr @malloc(i64 %size)
  %has.failed = icmp eq ptr %memory, null
  br i1 %has.failed, label %fail, label %done
fail:
  call void @perror(ptr @memopt.subject)
  br label %done
done:
  ret ptr %memory
}

; Appends what the module has counted since the last time. Other threads may go on counting.
define internal void @memopt.save() nounwind {
entry:
  %heading.size = load i64, ptr @memopt.heading.size
  %size = load i64, ptr @memopt.size
  %record = call ptr @memopt.reserve(i64 %size)
  %has.failed = icmp eq ptr %record, null
  br i1 %has.failed, label %done, label %copy
copy:
  %offset = phi i64 [ 0, %entry ], [ %next, %copy ]
  %counter = getelementptr i8, ptr @memopt.record, i64 %offset
  %mark = getelementptr i8, ptr @memopt.written, i64 %offset
  %out = getelementptr i8, ptr %record, i64 %offset
  %count = load atomic i64, ptr %counter monotonic, align 8
  %written = load i64, ptr %mark
  ; A race in the model of the cache may have set a counter back.
  %has.grown = icmp ugt i64 %count, %written
  %total = select i1 %has.grown, i64 %count, i64 %written
  %news = sub i64 %total, %written
  store i64 %news, ptr %out
  %is.heading = icmp ult i64 %offset, %heading.size
  %new.mark = select i1 %is.heading, i64 0, i64 %total
  store i64 %new.mark, ptr %mark
  %next = add i64 %offset, 8
  %more = icmp ult i64 %next, %size
  br i1 %more, label %copy, label %write
write:
  call void @memopt.append(ptr %record, i64 %size)
  call void @free(ptr %record)
  br label %done
done:
  ret void
}
