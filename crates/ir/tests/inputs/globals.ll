; Every property that a header, a variable or a call can have.
$shared = comdat any
$"odd name" = comdat largest

%Pair = type { i32, ptr }

@plain = global i32 -7
@"odd name" = linkonce_odr hidden local_unnamed_addr constant [3 x i8] c"\5C\22\FF", comdat, align 2
@"1st" = dso_local protected thread_local global i1 true, section "a\22b", partition "p", !note !0, !other !{i8 1}
@dynamic = internal thread_local(localdynamic) unnamed_addr addrspace(3) externally_initialized global float 0x3FB99999A0000000
@imported = external dllimport global %Pair, code_model "large", no_sanitize_address
@maybe = extern_weak thread_local(localexec) global i8
@zeros = common global [4 x i128] zeroinitializer, sanitize_address_dyninit, align 16 #1
@nested = private constant { <{ i8, double }>, <2 x i64>, [0 x i8], {}, %Pair, x86_fp80, i200 } {
  <{ i8, double }> <{ i8 255, double -0.0 }>, <2 x i64> <i64 undef, i64 poison>, [0 x i8] [], {} {},
  %Pair { i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @plain to i64), i64 ptrtoint (ptr @nested to i64)) to i32),
          ptr getelementptr inbounds nuw inrange(-4, 4) (%Pair, ptr @plain, i64 0, i32 1) },
  x86_fp80 0xK3FFF8000000000000000, i200 -1 }
@typed = weak alias i32, ptr @plain
@untyped = internal alias i8, addrspacecast (ptr addrspace(3) @dynamic to ptr)
@llvm.used = appending global [1 x ptr] [ptr @plain], section "llvm.metadata"

declare !note !0 extern_weak cc 10 void @numbered(i8 signext, ptr nest)
declare cc11 noalias align 8 dereferenceable_or_null(8) "on"="result" ptr @allocate(i64, i64 allocalign) allocsize(0) allockind("alloc,aligned")
declare i32 @print(ptr, ...) #0
declare x86_vectorcallcc { i8, i8 } @pair(...)
declare void @returns(ptr sret(%Pair))
declare i32 @personality(...)

define weak_odr dllexport fastcc range(i8 0, 9) zeroext i8 @everything(ptr byval(%Pair) align(4) %out, ptr byref([3 x i16]) "k"="v", float nofpclass(nan) %x)
    unnamed_addr addrspace(0) cold #0 section "text" partition "p" comdat($shared) align 32 gc "shadow-stack"
    prefix i32 1 prologue [2 x i8] c"ab" personality ptr @personality !note !0 !other !{} {
  %2 = notail call nnan ninf float @llvm.sqrt.f32(float %x) #1
  %3 = tail call i32 (ptr, ...) @print(ptr noundef null, double 1.0, ptr byval([5 x i7]) align 1 %out) nobuiltin "a"
  %4 = call x86_vectorcallcc { i8, i8 } (...) @pair()
  call cc 10 void @numbered(i8 signext 1, ptr nest getelementptr (i8, ptr @plain, i64 1))
  call void asm sideeffect inteldialect "", "=*m"(ptr elementtype(<3 x i9>) %out)
  call void @llvm.assume(i1 true) [ "align"(ptr %out, i64 4), "cold"() ]
  call void @llvm.experimental.noalias.scope.decl(metadata !1)
  %5 = cmpxchg volatile ptr %out, ptr null, ptr %0 syncscope("a\22") release acquire, align 8
  %6 = atomicrmw uinc_wrap ptr %out, i16 1 syncscope("singlethread") seq_cst, align 4
  fence syncscope("agent") acq_rel
  ret i8 0
}

define i32 @forwards(ptr %format, ...) {
  %result = musttail call i32 (ptr, ...) @print(ptr %format, ...)
  ret i32 %result
}

declare float @llvm.sqrt.f32(float)
declare void @llvm.assume(i1)
declare void @llvm.experimental.noalias.scope.decl(metadata)

attributes #0 = { nounwind alignstack=16 uwtable(sync) vscale_range(1,4) memory(read, argmem: readwrite) }
attributes #1 = { "empty" "quote"="\22" }

!0 = !{!"a\00b", i1 true, float 1.0, ptr @plain, null, !{}, i64 -1}
!1 = !{!2}
!2 = distinct !{!2, !3}
!3 = distinct !{!3}
