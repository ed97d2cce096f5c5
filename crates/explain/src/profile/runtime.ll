
; The runtime of `memopt profile`. A slot holds an address, and a digest of the bytes that were there.

@memopt.variable = private constant [20 x i8] c"MEMOPT_PROFILE_FILE\00"
@memopt.default = private constant [15 x i8] c"memopt.profile\00"
@memopt.mode = private constant [3 x i8] c"ab\00"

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

; Appends the record with one write, so that processes which end together do not mix theirs.
define internal void @memopt.save() nounwind {
  %chosen = call ptr @getenv(ptr @memopt.variable)
  %is.unset = icmp eq ptr %chosen, null
  %path = select i1 %is.unset, ptr @memopt.default, ptr %chosen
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
