
; A digest of the bytes that a large access moves.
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
  %mixed = mul i64 %digest, -7046029254386353131
  %sum = add i64 %mixed, %wide
  %next = add i64 %index, 1
  br label %test
done:
  ret i64 %digest
}
