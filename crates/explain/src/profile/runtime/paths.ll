
; Counts allocations and copies by call path. All modules and threads share the tables.
;
; @memopt.path has the ids of the four calls that led to the running function, the nearest in its low bits. A function
; reads it on entry, and writes it before each call. It holds no pointer, so `longjmp` and exceptions do it no harm.

; The first nine words of a row are those of `paths::Row`, and the last is the next row with the same hash.
; Rows 0 and 1 take the allocations and the copies that come after the table is full.
@memopt.rows = common global [262144 x [10 x i64]] zeroinitializer
@memopt.rows.taken = common global i64 0
; The first row with each hash, or 0.
@memopt.buckets = common global [65536 x i64] zeroinitializer
; Recent blocks, by address: the address, the row, the thread's count of allocations at its birth, and the size.
@memopt.blocks = common global [32768 x [4 x i64]] zeroinitializer

@memopt.paths.heading = private constant [40 x i8] c"MEMOPTPF\02\00\00\00\00\00\00\00\08\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00[]      "

declare i64 @strlen(ptr)

define internal ptr @memopt.field(i64 %row, i64 %field) nounwind {
  %address = getelementptr [10 x i64], ptr @memopt.rows, i64 %row, i64 %field
  ret ptr %address
}

; Two threads may each add a row for one path. Whoever reads the profile sums them.
define internal i64 @memopt.find.row(i128 %path, i64 %event) nounwind {
entry:
  %near = trunc i128 %path to i64
  %upper = lshr i128 %path, 64
  %far = trunc i128 %upper to i64
  %scattered = mul i64 %far, 31
  %callers = add i64 %scattered, %near
  %all = add i64 %callers, %event
  %mixed = mul i64 %all, -7046029254386353131
  %hash = lshr i64 %mixed, 48
  %bucket = getelementptr i64, ptr @memopt.buckets, i64 %hash
  %first = load atomic i64, ptr %bucket acquire, align 8
  br label %test
test:
  %row = phi i64 [ %first, %entry ], [ %next, %compare ]
  %is.end = icmp eq i64 %row, 0
  br i1 %is.end, label %take, label %compare
compare:
  %at.event = getelementptr [10 x i64], ptr @memopt.rows, i64 %row, i64 0
  %at.path = getelementptr i64, ptr %at.event, i64 1
  %at.next = getelementptr i64, ptr %at.event, i64 9
  %own.event = load i64, ptr %at.event
  %own.path = load i128, ptr %at.path, align 8
  %next = load i64, ptr %at.next
  %has.event = icmp eq i64 %own.event, %event
  %has.path = icmp eq i128 %own.path, %path
  %is.it = and i1 %has.event, %has.path
  br i1 %is.it, label %found, label %test
found:
  ret i64 %row
take:
  %taken = atomicrmw add ptr @memopt.rows.taken, i64 1 monotonic
  %new = add i64 %taken, 2
  %fits = icmp ult i64 %new, 262144
  br i1 %fits, label %fill, label %full
fill:
  %new.event = call ptr @memopt.field(i64 %new, i64 0)
  %new.path = call ptr @memopt.field(i64 %new, i64 1)
  %new.next = call ptr @memopt.field(i64 %new, i64 9)
  store i64 %event, ptr %new.event
  store i128 %path, ptr %new.path, align 8
  store i64 %first, ptr %new.next
  store atomic i64 %new, ptr %bucket release, align 8
  ret i64 %new
full:
  %is.copy = and i64 %event, 1
  %spare.event = call ptr @memopt.field(i64 %is.copy, i64 0)
  store atomic i64 %is.copy, ptr %spare.event monotonic, align 8
  ret i64 %is.copy
}

; Counts one allocation or copy, and returns its row.
define internal i64 @memopt.count.event(i128 %path, i64 %event, i64 %size) nounwind {
entry:
  %row = call i64 @memopt.find.row(i128 %path, i64 %event)
  %largest = getelementptr [10 x i64], ptr @memopt.rows, i64 %row, i64 3
  %calls = getelementptr i64, ptr %largest, i64 1
  %bytes = getelementptr i64, ptr %largest, i64 2
  %old.calls = atomicrmw add ptr %calls, i64 1 monotonic
  %old.bytes = atomicrmw add ptr %bytes, i64 %size monotonic
  %so.far = load atomic i64, ptr %largest monotonic, align 8
  %is.larger = icmp ugt i64 %size, %so.far
  br i1 %is.larger, label %raise, label %done
raise:
  %old.largest = atomicrmw umax ptr %largest, i64 %size monotonic
  br label %done
done:
  ret i64 %row
}

define internal void @memopt.copied(i128 %path, i64 %event, i64 %size) nounwind {
  %row = tail call i64 @memopt.count.event(i128 %path, i64 %event, i64 %size)
  ret void
}

define internal void @memopt.count.in.row(i64 %row, i64 %field, i64 %amount) nounwind {
  %counter = getelementptr [10 x i64], ptr @memopt.rows, i64 %row, i64 %field
  %old = atomicrmw add ptr %counter, i64 %amount monotonic
  ret void
}

define internal ptr @memopt.block.entry(i64 %address) nounwind {
  %unit = lshr i64 %address, 4
  %index = and i64 %unit, 32767
  %entry = getelementptr [4 x i64], ptr @memopt.blocks, i64 %index
  ret ptr %entry
}

; Forgets a block. Returns its entry, or null if it is not among the recent ones.
define internal ptr @memopt.forget(ptr %block) nounwind {
start:
  %address = ptrtoint ptr %block to i64
  %entry = call ptr @memopt.block.entry(i64 %address)
  %known = load atomic i64, ptr %entry monotonic, align 8
  %is.same = icmp eq i64 %known, %address
  %is.block = icmp ne i64 %address, 0
  %is.known = and i1 %is.same, %is.block
  br i1 %is.known, label %clear, label %unknown
clear:
  store atomic i64 0, ptr %entry monotonic, align 8
  ret ptr %entry
unknown:
  ret ptr null
}

; %old is the block that the new one replaces, or null. The new one then lives on as the old one.
define internal void @memopt.allocated(i128 %path, i64 %event, ptr %block, i64 %size, ptr %old) nounwind {
start:
  %has.failed = icmp eq ptr %block, null
  %is.empty = icmp eq i64 %size, 0
  %is.nothing = or i1 %has.failed, %is.empty
  br i1 %is.nothing, label %done, label %count
count:
  %row = call i64 @memopt.count.event(i128 %path, i64 %event, i64 %size)
  %before = load i64, ptr @memopt.clock
  %now = add i64 %before, 1
  store i64 %now, ptr @memopt.clock
  store i64 %row, ptr @memopt.newest.row
  store i64 %size, ptr @memopt.newest.size
  %is.new = icmp eq ptr %old, null
  br i1 %is.new, label %note, label %replace
replace:
  %old.entry = call ptr @memopt.forget(ptr %old)
  %is.unknown = icmp eq ptr %old.entry, null
  br i1 %is.unknown, label %regrow, label %inherit
inherit:
  %old.row = call i64 @memopt.swap(ptr %old.entry, i64 1, i64 0)
  %old.birth = call i64 @memopt.swap(ptr %old.entry, i64 2, i64 0)
  %old.size = call i64 @memopt.swap(ptr %old.entry, i64 3, i64 0)
  br label %regrow
regrow:
  %first.row = phi i64 [ %row, %replace ], [ %old.row, %inherit ]
  %first.birth = phi i64 [ 0, %replace ], [ %old.birth, %inherit ]
  %last.size = phi i64 [ 0, %replace ], [ %old.size, %inherit ]
  %has.grown = icmp ugt i64 %size, %last.size
  %growths = zext i1 %has.grown to i64
  call void @memopt.count.in.row(i64 %row, i64 6, i64 %growths)
  br label %note
note:
  %origin = phi i64 [ %row, %count ], [ %first.row, %regrow ]
  %birth = phi i64 [ %now, %count ], [ %first.birth, %regrow ]
  %address = ptrtoint ptr %block to i64
  %entry = call ptr @memopt.block.entry(i64 %address)
  %at.row = getelementptr i64, ptr %entry, i64 1
  %at.birth = getelementptr i64, ptr %entry, i64 2
  %at.size = getelementptr i64, ptr %entry, i64 3
  store atomic i64 %address, ptr %entry monotonic, align 8
  store atomic i64 %origin, ptr %at.row monotonic, align 8
  store atomic i64 %birth, ptr %at.birth monotonic, align 8
  store atomic i64 %size, ptr %at.size monotonic, align 8
  br label %done
done:
  ret void
}

define internal void @memopt.freed(ptr %block) nounwind {
start:
  %entry = call ptr @memopt.forget(ptr %block)
  %is.unknown = icmp eq ptr %entry, null
  br i1 %is.unknown, label %done, label %judge
judge:
  %at.row = getelementptr i64, ptr %entry, i64 1
  %at.birth = getelementptr i64, ptr %entry, i64 2
  %at.size = getelementptr i64, ptr %entry, i64 3
  %row = load atomic i64, ptr %at.row monotonic, align 8
  %birth = load atomic i64, ptr %at.birth monotonic, align 8
  %size = load atomic i64, ptr %at.size monotonic, align 8
  ; A C++ container grows by making a block that is larger by half or more, and then freeing the old one.
  %newest.row = load i64, ptr @memopt.newest.row
  %newest.size = load i64, ptr @memopt.newest.size
  store i64 0, ptr @memopt.newest.size
  %twice = mul i64 %newest.size, 2
  %thrice = mul i64 %size, 3
  %is.larger = icmp uge i64 %twice, %thrice
  %is.alike = icmp eq i64 %newest.row, %row
  %is.outgrown = and i1 %is.larger, %is.alike
  br i1 %is.outgrown, label %regrown, label %time
regrown:
  call void @memopt.count.in.row(i64 %row, i64 6, i64 1)
  ret void
time:
  %now = load i64, ptr @memopt.clock
  %age = sub i64 %now, %birth
  %is.young = icmp ult i64 %age, 100 ; `paths::SHORT_LIFE`
  br i1 %is.young, label %short, label %done
short:
  call void @memopt.count.in.row(i64 %row, i64 7, i64 1)
  call void @memopt.count.in.row(i64 %row, i64 8, i64 %age)
  br label %done
done:
  ret void
}

; After `strdup`.
define internal void @memopt.duplicated(i128 %path, i64 %event, ptr %string) nounwind {
entry:
  %has.failed = icmp eq ptr %string, null
  br i1 %has.failed, label %done, label %count
count:
  %length = call i64 @strlen(ptr %string)
  %size = add i64 %length, 1
  call void @memopt.allocated(i128 %path, i64 %event, ptr %string, i64 %size, ptr null)
  br label %done
done:
  ret void
}

; After a member of libstdc++'s `std::string`, whose data was at %old. A string is a pointer, a length, and then either
; short data or the capacity of a block.
define internal void @memopt.string.edited(i128 %path, i64 %event, ptr %string, ptr %old) nounwind {
entry:
  %data = load ptr, ptr %string
  %local = getelementptr i8, ptr %string, i64 16
  %has.moved = icmp ne ptr %data, %old
  %is.block = icmp ne ptr %data, %local
  %is.new = and i1 %has.moved, %is.block
  br i1 %is.new, label %count, label %done
count:
  %capacity = load i64, ptr %local
  %was.local = icmp eq ptr %old, %local
  %replaced = select i1 %was.local, ptr null, ptr %old
  call void @memopt.allocated(i128 %path, i64 %event, ptr %data, i64 %capacity, ptr %replaced)
  br label %done
done:
  ret void
}

define internal i64 @memopt.rows.in.use() nounwind {
  %taken = load atomic i64, ptr @memopt.rows.taken monotonic, align 8
  %all = add i64 %taken, 2
  %fits = icmp ult i64 %all, 262144
  %count = select i1 %fits, i64 %all, i64 262144
  ret i64 %count
}

; Moves a row's counts to nine words at %out, and says whether there were any.
define internal i1 @memopt.drain.row(i64 %row, ptr %out) nounwind {
entry:
  br label %move
move:
  %field = phi i64 [ 8, %entry ], [ %previous, %move ]
  %so.far = phi i64 [ 0, %entry ], [ %any, %move ]
  %from = call ptr @memopt.field(i64 %row, i64 %field)
  %to = getelementptr i64, ptr %out, i64 %field
  ; The first three words name the path, and stay.
  %is.count = icmp uge i64 %field, 3
  %mask = select i1 %is.count, i64 0, i64 -1
  %word = atomicrmw and ptr %from, i64 %mask monotonic
  store i64 %word, ptr %to
  %count = select i1 %is.count, i64 %word, i64 0
  %any = or i64 %so.far, %count
  %previous = sub i64 %field, 1
  %is.last = icmp eq i64 %field, 0
  br i1 %is.last, label %done, label %move
done:
  %has.counts = icmp ne i64 %any, 0
  ret i1 %has.counts
}

define internal void @memopt.clear.rows() nounwind {
entry:
  %discarded = alloca [9 x i64]
  %rows = call i64 @memopt.rows.in.use()
  br label %drain
drain:
  %row = phi i64 [ 0, %entry ], [ %next, %drain ]
  %had.counts = call i1 @memopt.drain.row(i64 %row, ptr %discarded)
  %next = add i64 %row, 1
  %more = icmp ult i64 %next, %rows
  br i1 %more, label %drain, label %done
done:
  ret void
}

; Appends what the rows have counted since the last time, as a record that lists no function.
define internal void @memopt.save.rows() nounwind {
entry:
  %rows = call i64 @memopt.rows.in.use()
  %room = mul i64 %rows, 72
  %capacity = add i64 %room, 40
  %record = call ptr @memopt.reserve(i64 %capacity)
  %has.failed = icmp eq ptr %record, null
  br i1 %has.failed, label %done, label %start
start:
  %heading = load <5 x i64>, ptr @memopt.paths.heading, align 1
  store <5 x i64> %heading, ptr %record, align 8
  %body = getelementptr i64, ptr %record, i64 5
  br label %drain
drain:
  %row = phi i64 [ 0, %start ], [ %next, %drain ]
  %words = phi i64 [ 0, %start ], [ %all.words, %drain ]
  %out = getelementptr i64, ptr %body, i64 %words
  %has.counts = call i1 @memopt.drain.row(i64 %row, ptr %out)
  %added = select i1 %has.counts, i64 9, i64 0
  %all.words = add i64 %words, %added
  %next = add i64 %row, 1
  %more = icmp ult i64 %next, %rows
  br i1 %more, label %drain, label %finish
finish:
  %has.rows = icmp ne i64 %all.words, 0
  br i1 %has.rows, label %write, label %release
write:
  %stated = getelementptr i64, ptr %record, i64 3
  store i64 %all.words, ptr %stated
  %bytes = mul i64 %all.words, 8
  %size = add i64 %bytes, 40
  call void @memopt.append(ptr %record, i64 %size)
  br label %release
release:
  call void @free(ptr %record)
  br label %done
done:
  ret void
}
