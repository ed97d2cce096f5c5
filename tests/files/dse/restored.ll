; RUN: %check dse
; A value that is saved and put back needs neither store if nothing sees what was there in between.

declare void @look() memory(read) nounwind willreturn

; CHECK-LABEL: @unseen(
; CHECK-NEXT: ret
define void @unseen(ptr %p) {
  %saved = load i32, ptr %p
  store i32 7, ptr %p
  store i32 %saved, ptr %p
  ret void
}

; CHECK-LABEL: @seen(
; CHECK: store i32 7
; CHECK: store i32 %saved
define void @seen(ptr %p) {
  %saved = load i32, ptr %p
  store i32 7, ptr %p
  call void @look()
  store i32 %saved, ptr %p
  ret void
}
