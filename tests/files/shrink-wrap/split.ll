; RUN: %check shrink-wrap

target triple = "x86_64-unknown-linux-gnu"

$inline = comdat any

declare void @refill(ptr)
declare i32 @setjmp(ptr) returns_twice
declare ptr @llvm.returnaddress(i32)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

; CHECK-LABEL: define fastcc zeroext i8 @next(
; CHECK-NOT: @refill
; CHECK: %[[R:.*]] = tail call fastcc zeroext i8 @next.slow.0(ptr %stream, i8 %mask)
; CHECK-NEXT: ret i8 %[[R]]
; CHECK: load i8
define fastcc zeroext i8 @next(ptr %stream, i8 %mask, i1 %empty) nounwind memory(argmem: readwrite) "target-cpu"="x86-64" {
entry:
  %byte = getelementptr i8, ptr %stream, i64 8
  br i1 %empty, label %slow, label %read
slow:
  call void @refill(ptr %stream)
  br label %read
read:
  %value = load i8, ptr %byte
  %masked = and i8 %value, %mask
  ret i8 %masked
}

; A later inliner could copy the call to a part out of the comdat, and the linker discard the part.
; CHECK-LABEL: define linkonce_odr void @inline(
; CHECK-NOT: .slow.
define linkonce_odr void @inline(ptr %out, i1 %needed) comdat {
entry:
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %out)
  store i8 1, ptr %out
  br label %done
done:
  ret void
}

; CHECK-LABEL: define void @slot_on_the_slow_path(
; CHECK-NOT: alloca
; CHECK-NOT: lifetime
; CHECK: tail call void @slot_on_the_slow_path.slow.0(ptr %out)
define void @slot_on_the_slow_path(ptr %out, i1 %needed) section ".text.mine" {
entry:
  %buffer = alloca [16 x i8]
  call void @llvm.lifetime.start.p0(ptr %buffer)
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %buffer)
  store i8 1, ptr %out
  br label %done
done:
  call void @llvm.lifetime.end.p0(ptr %buffer)
  ret void
}

; CHECK-LABEL: @slot_on_both_paths(
; CHECK-NOT: .slow.
define i8 @slot_on_both_paths(i1 %needed) {
entry:
  %slot = alloca i8
  store i8 0, ptr %slot
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %slot)
  br label %done
done:
  %value = load i8, ptr %slot
  ret i8 %value
}

; CHECK-LABEL: @call_in_loop(
; CHECK-NOT: .slow.
define void @call_in_loop(ptr %p) {
entry:
  br label %loop
loop:
  %state = load volatile i8, ptr %p
  switch i8 %state, label %loop [ i8 0, label %done  i8 1, label %slow ]
slow:
  call void @refill(ptr %p)
  br label %loop
done:
  ret void
}

; CHECK-LABEL: @too_many_values(
; CHECK-NOT: .slow.
define void @too_many_values(ptr %a, ptr %b, ptr %c, ptr %d, ptr %e, ptr %f, ptr %g, i1 %needed) {
entry:
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %a)
  store ptr %b, ptr %c
  store ptr %d, ptr %e
  store ptr %f, ptr %g
  br label %done
done:
  ret void
}

; CHECK-LABEL: @looks_at_its_frame(
; CHECK-NOT: .slow.
define ptr @looks_at_its_frame(ptr %p, i1 %needed) {
entry:
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %p)
  %caller = call ptr @llvm.returnaddress(i32 0)
  ret ptr %caller
done:
  ret ptr null
}

; CHECK-LABEL: @comes_back(
; CHECK-NOT: .slow.
define void @comes_back(ptr %p, i1 %needed) {
entry:
  br i1 %needed, label %slow, label %done
slow:
  %again = call i32 @setjmp(ptr %p)
  store i32 %again, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @instrumented(
; CHECK-NOT: .slow.
define void @instrumented(ptr %p, i1 %needed) "instrument-function-entry-inlined"="mcount" {
entry:
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %p)
  store i8 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @small(
; CHECK-NOT: .slow.
define void @small(ptr %p, i1 %needed) optsize {
entry:
  br i1 %needed, label %slow, label %done
slow:
  call void @refill(ptr %p)
  store i8 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: define internal fastcc zeroext i8 @next.slow.0(
; CHECK-SAME: ) unnamed_addr noinline nounwind "target-cpu"="x86-64" {
; CHECK: getelementptr
; CHECK: call void @refill(
; CHECK: load i8

; CHECK-LABEL: define internal void @slot_on_the_slow_path.slow.0(
; CHECK-SAME: section ".text.mine"
; CHECK: alloca
; CHECK-NOT: lifetime
; CHECK: ret void
