; RUN: %check memcpyopt
; Two slots become one, which is alive wherever either was, unless both values or both addresses are needed.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @edit(ptr captures(none))
declare void @keep(ptr)
declare void @compare(ptr captures(address) readonly)

; CHECK-LABEL: @moved(
; CHECK-NEXT: %b = alloca [32 x i8], align 16
; CHECK-NEXT: lifetime.start.p0(ptr %b)
; CHECK-NEXT: @edit(ptr %b)
; CHECK-NEXT: @keep(ptr %b)
; CHECK-NEXT: lifetime.end.p0(ptr %b)
; CHECK-NEXT: ret
define void @moved() {
  %a = alloca [32 x i8], align 16
  %b = alloca [32 x i8], align 4
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @edit(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @keep(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

; CHECK-LABEL: @into_fields(
; CHECK-NOT: memcpy
; CHECK: @keep
define void @into_fields() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  %pair = alloca [32 x i8]
  call void @edit(ptr %a)
  call void @edit(ptr %b)
  %second = getelementptr i8, ptr %pair, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %a, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %b, i64 16, i1 false)
  call void @keep(ptr %pair)
  ret void
}

; Only one of them can be built there.
; CHECK-LABEL: @two_for_one_home(
; CHECK-DAG: @edit(ptr %{{[ab]}})
; CHECK-DAG: @edit(ptr %home)
; CHECK: memcpy
define void @two_for_one_home(i1 %which) {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  %home = alloca [32 x i8]
  call void @edit(ptr %a)
  call void @edit(ptr %b)
  br i1 %which, label %second, label %first
first:
  call void @llvm.memcpy.p0.p0.i64(ptr %home, ptr %a, i64 16, i1 false)
  br label %chosen
second:
  br label %later
later:
  call void @llvm.memcpy.p0.p0.i64(ptr %home, ptr %b, i64 16, i1 false)
  br label %chosen
chosen:
  call void @keep(ptr %home)
  ret void
}

; CHECK-LABEL: @both_values_needed(
; CHECK: memcpy
define void @both_values_needed() {
  %a = alloca [32 x i8]
  %b = alloca [32 x i8]
  call void @edit(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @edit(ptr %b)
  call void @edit(ptr %a)
  ret void
}

; CHECK-LABEL: @both_addresses_seen(
; CHECK: memcpy
define void @both_addresses_seen() {
  %a = alloca [32 x i8]
  %b = alloca [32 x i8]
  call void @edit(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @compare(ptr %a)
  call void @compare(ptr %b)
  ret void
}

; A start that is met both inside and outside the other lifetime can neither stay nor go alone.
; CHECK-LABEL: @lifetimes_do_not_nest(
; CHECK-NOT: call void @llvm
; CHECK: ret
define void @lifetimes_do_not_nest(i1 %early) {
  %a = alloca [32 x i8]
  %b = alloca [32 x i8]
  br i1 %early, label %start, label %join
start:
  call void @llvm.lifetime.start.p0(ptr %b)
  br label %join
join:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @edit(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @keep(ptr %b)
  ret void
}
