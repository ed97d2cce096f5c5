
; The runtime of `memopt profile`. A slot holds an address, and a digest of the bytes that were there.

@memopt.variable = private constant [20 x i8] c"MEMOPT_PROFILE_FILE\00"
@memopt.default = private constant [15 x i8] c"memopt.profile\00"
@memopt.mode = private constant [3 x i8] c"ab\00"
; Where the program started, or nothing. It is weak so that a library which is loaded later shares the program's.
@memopt.folder = weak global [4096 x i8] zeroinitializer

; The instrumenter defines these for each module.
@memopt.record = external global i8
@memopt.size = external constant i64
@memopt.heading.size = external constant i64

; A low priority starts first and ends last, so the program's own constructors and destructors are in between.
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @memopt.start, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @memopt.save, ptr null }]

declare ptr @getcwd(ptr, i64)
declare ptr @getenv(ptr)
declare ptr @fopen(ptr, ptr)
declare void @setbuf(ptr, ptr)
declare i64 @fwrite(ptr, i64, i64, ptr)
declare i32 @fclose(ptr)
declare void @perror(ptr)

; Up to eight bytes, different contents have different digests.
define internal i64 @memopt.digest(ptr %address, i64 %size) nounwind {
entry:
  br label %test
test:
  %index = phi i64 [ 0, %entry ], [ %next, %add ]
  %digest = phi i64 [ 0, %entry ], [ %sum, %add ]
  %more = icmp ult i64 %index, %size
  br i1 %more, label %add, label %done
add:
  %at = getelementptr i8, ptr %address, i64 %index
  %byte = load volatile i8, ptr %at
  %defined = freeze i8 %byte
  %wide = zext i8 %defined to i64
  %top = lshr i64 %digest, 56
  %carried = mul i64 %top, -7046029254386353131
  %shifted = shl i64 %digest, 8
  %mixed = xor i64 %shifted, %carried
  %sum = xor i64 %mixed, %wide
  %next = add i64 %index, 1
  br label %test
done:
  ret i64 %digest
}

define internal void @memopt.remember(ptr %slot, ptr %address, i64 %size) nounwind {
  %digest = call i64 @memopt.digest(ptr %address, i64 %size)
  %contents = getelementptr i8, ptr %slot, i64 8
  store ptr %address, ptr %slot
  store i64 %digest, ptr %contents
  ret void
}

define internal void @memopt.compare(ptr %slot, ptr %address, i64 %size, ptr %repeats) nounwind {
  %last = load ptr, ptr %slot
  %is.repeat = icmp eq ptr %last, %address
  br i1 %is.repeat, label %repeat, label %done
repeat:
  %repeated = atomicrmw add ptr %repeats, i64 1 monotonic
  %contents = getelementptr i8, ptr %slot, i64 8
  %old = load i64, ptr %contents
  %new = call i64 @memopt.digest(ptr %address, i64 %size)
  %is.same = icmp eq i64 %old, %new
  br i1 %is.same, label %done, label %change
change:
  %changes = getelementptr i64, ptr %repeats, i64 1
  %changed = atomicrmw add ptr %changes, i64 1 monotonic
  br label %done
done:
  ret void
}

define internal void @memopt.overlap(ptr %slot, ptr %address, i64 %size, ptr %repeats, i64 %watched.size) nounwind {
  %last = load ptr, ptr %slot
  %watched = ptrtoint ptr %last to i64
  %start = ptrtoint ptr %address to i64
  %watched.end = add i64 %watched, %watched.size
  %end = add i64 %start, %size
  %starts.below = icmp ult i64 %start, %watched.end
  %ends.above = icmp ugt i64 %end, %watched
  %meets = and i1 %starts.below, %ends.above
  %has.bytes = icmp ne i64 %size, 0
  %overlaps = and i1 %meets, %has.bytes
  br i1 %overlaps, label %count, label %done
count:
  %counter = getelementptr i64, ptr %repeats, i64 2
  %counted = atomicrmw add ptr %counter, i64 1 monotonic
  br label %done
done:
  ret void
}

; Runs before the program's own constructors.
define internal void @memopt.start() nounwind {
entry:
  call void @memopt.watch.forks()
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
  ret void
}

; Copies a string with its terminator, unless it reaches %limit. Returns where the terminator is, or else %limit.
define internal ptr @memopt.copy(ptr %start, ptr %limit, ptr %string) nounwind {
entry:
  br label %test
test:
  %to = phi ptr [ %start, %entry ], [ %next.to, %copy ]
  %from = phi ptr [ %string, %entry ], [ %next.from, %copy ]
  %is.full = icmp uge ptr %to, %limit
  br i1 %is.full, label %done, label %copy
copy:
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  %next.to = getelementptr i8, ptr %to, i64 1
  %next.from = getelementptr i8, ptr %from, i64 1
  %is.end = icmp eq i8 %byte, 0
  br i1 %is.end, label %done, label %test
done:
  ret ptr %to
}

; The path of a file as seen from where the program started. %buffer has 4,096 bytes.
define internal ptr @memopt.resolve(ptr %name, ptr %buffer) nounwind {
entry:
  %first = load i8, ptr @memopt.folder
  %is.unknown = icmp eq i8 %first, 0
  %is.absolute = call i1 @memopt.is.absolute(ptr %name)
  %stays = or i1 %is.unknown, %is.absolute
  br i1 %stays, label %unchanged, label %join
join:
  %limit = getelementptr i8, ptr %buffer, i64 4095
  %slash = call ptr @memopt.copy(ptr %buffer, ptr %limit, ptr @memopt.folder)
  store i8 47, ptr %slash
  %rest = getelementptr i8, ptr %slash, i64 1
  %end = call ptr @memopt.copy(ptr %rest, ptr %limit, ptr %name)
  %fits = icmp ult ptr %end, %limit
  br i1 %fits, label %joined, label %unchanged
joined:
  ret ptr %buffer
unchanged:
  ret ptr %name
}

; Appends the record with one write, so that processes which end together do not mix theirs.
define internal void @memopt.save() nounwind {
  %buffer = alloca [4096 x i8]
  %chosen = call ptr @getenv(ptr @memopt.variable)
  %is.unset = icmp eq ptr %chosen, null
  %name = select i1 %is.unset, ptr @memopt.default, ptr %chosen
  %path = call ptr @memopt.resolve(ptr %name, ptr %buffer)
  %file = call ptr @fopen(ptr %path, ptr @memopt.mode)
  %is.closed = icmp eq ptr %file, null
  br i1 %is.closed, label %fail, label %write
write:
  call void @setbuf(ptr %file, ptr null)
  %size = load i64, ptr @memopt.size
  %written = call i64 @fwrite(ptr @memopt.record, i64 %size, i64 1, ptr %file)
  %status = call i32 @fclose(ptr %file)
  %is.short = icmp eq i64 %written, 0
  br i1 %is.short, label %fail, label %done
fail:
  call void @perror(ptr %path)
  br label %done
done:
  ret void
}
