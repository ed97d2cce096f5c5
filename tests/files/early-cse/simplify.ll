; RUN: %check early-cse
; Arithmetic becomes a constant or an existing value. In each function, the second call gets the near misses.

@g = global [4 x i32] zeroinitializer
@optional = extern_weak global i32
@number = external global i8, !absolute_symbol !0

declare void @use(...)
declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx)

; CHECK-LABEL: @integers(
; CHECK: @use(i8 44, i8 -3, i8 -1, i8 124, i8 -4, i8 poison, i1 true, i1 false, i16 -7)
; CHECK: @use(i8 %by_zero)
define void @integers() {
  %add = add i8 200, 100
  %sdiv = sdiv i8 -7, 2
  %srem = srem i8 -7, 2
  %lshr = lshr i8 -7, 1
  %ashr = ashr i8 -7, 1
  %far = shl i8 1, 8
  %slt = icmp slt i8 -1, 0
  %ult = icmp ult i8 -1, 0
  %sext = sext i8 -7 to i16
  call void (...) @use(i8 %add, i8 %sdiv, i8 %srem, i8 %lshr, i8 %ashr, i8 %far, i1 %slt, i1 %ult, i16 %sext)
  %by_zero = udiv i8 1, 0
  call void (...) @use(i8 %by_zero)
  ret void
}

; The processor's mode decides what becomes of a subnormal number.
; CHECK-LABEL: @floats(
; CHECK: @use(double {{0x400E0+|3.750*e.00}}, i1 true, i1 false)
; CHECK: @use(double %subnormal, double %nan, double %signed_zero, i1 %maybe_nan)
define void @floats(double %x) {
  %sum = fadd double 1.5, 2.25
  %zeros = fcmp oeq double 0.0, -0.0
  %unordered = fcmp uno double 1.0, 2.0
  call void (...) @use(double %sum, i1 %zeros, i1 %unordered)
  %subnormal = fmul double 0x0010000000000000, 0.5
  %nan = fdiv double 0.0, 0.0
  %signed_zero = fadd double %x, 0.0
  %maybe_nan = fcmp oeq double %x, %x
  call void (...) @use(double %subnormal, double %nan, double %signed_zero, i1 %maybe_nan)
  ret void
}

; CHECK-LABEL: @identities(
; CHECK: @use(i32 %x, i32 0, i32 %x, i32 %y, i32 %x, i32 %x)
; CHECK: @use(i32 %negated, i32 %from_x, i32 %or_undef)
define void @identities(i32 %x, i32 %y, i1 %c) {
  %times_one = mul i32 1, %x
  %nothing = xor i32 %x, %x
  %sum = add i32 %x, %y
  %first = sub i32 %sum, %y
  %second = sub i32 %sum, %x
  %either = or i32 %x, %y
  %absorbed = and i32 %either, %x
  %or_poison = select i1 %c, i32 %x, i32 poison
  call void (...) @use(i32 %times_one, i32 %nothing, i32 %first, i32 %second, i32 %absorbed, i32 %or_poison)
  %negated = sub i32 0, %x
  %from_x = sub i32 %x, %sum
  %or_undef = select i1 %c, i32 %x, i32 undef
  call void (...) @use(i32 %negated, i32 %from_x, i32 %or_undef)
  ret void
}

; CHECK-LABEL: @ranges(
; CHECK: @use(i1 true, i32 %wide, i1 %c)
; CHECK: @use(i1 %may_be_255, i32 %cut)
define void @ranges(i8 %byte, i1 %c) {
  %wide = zext i8 %byte to i32
  %fits = icmp ult i32 %wide, 256
  %masked = and i32 %wide, 255
  %bit = zext i1 %c to i32
  %truth = icmp ne i32 %bit, 0
  call void (...) @use(i1 %fits, i32 %masked, i1 %truth)
  %may_be_255 = icmp ult i32 %wide, 255
  %cut = and i32 %wide, 127
  call void (...) @use(i1 %may_be_255, i32 %cut)
  ret void
}

; CHECK-LABEL: @casts(
; CHECK: @use(i8 %byte, i64 %n)
; CHECK: @use(i64 %cut, ptr %any_object, i8 %frozen)
define void @casts(i8 %byte, i64 %n, ptr %p) {
  %wide = sext i8 %byte to i64
  %narrow = trunc i64 %wide to i8
  %pointer = inttoptr i64 %n to ptr
  %number = ptrtoint ptr %pointer to i64
  call void (...) @use(i8 %narrow, i64 %number)
  %low = trunc i64 %n to i8
  %cut = zext i8 %low to i64
  %address = ptrtoint ptr %p to i64
  %any_object = inttoptr i64 %address to ptr
  %frozen = freeze i8 undef
  call void (...) @use(i64 %cut, ptr %any_object, i8 %frozen)
  ret void
}

; CHECK-LABEL: @members(
; CHECK: @use(i32 %x, i32 %y)
; CHECK: @use(i32 %maybe_replaced)
define void @members(i32 %x, i32 %y, i32 %lane) {
  %half = insertvalue { i32, i32 } poison, i32 %x, 0
  %pair = insertvalue { i32, i32 } %half, i32 %y, 1
  %first = extractvalue { i32, i32 } %pair, 0
  %one = insertelement <2 x i32> poison, i32 %y, i32 1
  %second = extractelement <2 x i32> %one, i32 1
  call void (...) @use(i32 %first, i32 %second)
  %two = insertelement <2 x i32> %one, i32 %x, i32 %lane
  %maybe_replaced = extractelement <2 x i32> %two, i32 1
  call void (...) @use(i32 %maybe_replaced)
  ret void
}

; CHECK-LABEL: @addresses(
; CHECK: @use(ptr %p, ptr getelementptr {{.*}}@g, i64 8), i1 false, i1 false)
; CHECK: @use(i1 %absent, i1 %zero)
define void @addresses(ptr %p) {
  %slot = alloca i32
  %same = getelementptr [4 x i32], ptr %p, i64 0, i64 0
  %third = getelementptr i32, ptr @g, i64 2
  %global = icmp eq ptr @g, null
  %local = icmp eq ptr %slot, null
  call void (...) @use(ptr %same, ptr %third, i1 %global, i1 %local)
  %absent = icmp eq ptr @optional, null
  %zero = icmp eq ptr @number, null
  call void (...) @use(i1 %absent, i1 %zero)
  ret void
}

; CHECK-LABEL: @null_is_an_address(
; CHECK: ret i1 %c
define i1 @null_is_an_address() null_pointer_is_valid {
  %c = icmp eq ptr @g, null
  ret i1 %c
}

; CHECK-LABEL: @a_tile_is_never_a_constant(
; CHECK: x86_amx %tile)
; CHECK: x86_amx %loaded)
define void @a_tile_is_never_a_constant(ptr %p) {
  %slot = alloca <256 x i32>
  %tile = bitcast <256 x i32> undef to x86_amx
  %loaded = load x86_amx, ptr %slot, align 64
  call void @llvm.x86.tilestored64.internal(i16 8, i16 8, ptr %p, i64 64, x86_amx %tile)
  call void @llvm.x86.tilestored64.internal(i16 8, i16 8, ptr %p, i64 64, x86_amx %loaded)
  ret void
}

!0 = !{i64 0, i64 256}
