; Every instruction and most kinds of constant, including those that compilers seldom emit.
source_filename = "constructs"
target datalayout = "E-p1:32:32-p2:128:128:128:64-i64:64-ni:2"

module asm ".globl outside"

$group = comdat any

%Pair = type { i32, [2 x <{ i8, ptr }>] }
%Hidden = type opaque

@0 = private unnamed_addr constant [3 x i8] c"}\22\00", align 1
@pair = weak_odr thread_local(initialexec) global %Pair { i32 1, [2 x <{ i8, ptr }>] zeroinitializer }, comdat($group)
@far = addrspace(1) global <2 x i16> <i16 1, i16 -1>, section "far", align 8, !note !0
@hidden = external global %Hidden
@targets = constant [2 x ptr] [ptr blockaddress(@flow, %3), ptr blockaddress(@flow, %named)]
@other = alias i8, getelementptr (i8, ptr @0, i64 1)
@chosen = ifunc void (), ptr @resolve

declare i32 @personality(...)
declare void @callee(ptr captures(address, ret: provenance) initializes((0, 4))) memory(read, argmem: readwrite)
declare i32 @produce()

define ptr @resolve() prefix i32 1 {
  ret ptr dso_local_equivalent @callee
}

define double @arithmetic(i32 %0, i256 %wide, double %x, <vscale x 2 x i32> %many, <2 x ptr> %pointers) #0 {
  %2 = add nuw nsw i32 %0, -1
  %3 = udiv exact i32 %2, 3
  %4 = or disjoint i32 %3, ptrtoint (ptr @0 to i32)
  %5 = icmp samesign ult i32 %4, 7
  %6 = zext nneg i32 %4 to i256
  %7 = mul i256 %6, 340282366920938463463374607431768211457
  %8 = trunc nuw i256 %7 to i8
  %9 = sitofp i8 %8 to half
  %10 = fadd fast half %9, 0xH3C00
  %11 = fpext half %10 to double
  %12 = fneg nnan double %11
  %13 = fcmp nsz une double %12, 0x7FF8000000000001
  %14 = select i1 %13, double %x, double 1.000000e-01
  %15 = freeze double %14
  %16 = shl <vscale x 2 x i32> %many, splat (i32 1)
  %17 = extractelement <vscale x 2 x i32> %16, i64 0
  %18 = insertelement <2 x i32> poison, i32 %17, i8 1
  %19 = shufflevector <2 x i32> %18, <2 x i32> undef, <2 x i32> <i32 1, i32 poison>
  %20 = getelementptr nusw %Pair, <2 x ptr> %pointers, <2 x i32> %19, i32 1
  %21 = bitcast <2 x i32> %19 to i64
  %22 = inttoptr i64 %21 to ptr
  %23 = addrspacecast ptr %22 to ptr addrspace(1)
  %24 = ptrtoaddr ptr addrspace(1) %23 to i32
  %25 = insertvalue %Pair undef, ptr %22, 1, 0, 1
  %26 = extractvalue %Pair %25, 1, 1
  ret double %15
}

define void @memory(ptr noalias %p, ptr byval(%Pair) align 8 %copy, i32 %count, ...) {
  %slot = alloca i64, i32 %count, align 16
  %remote = alloca i8, align 1, addrspace(1)
  %plain = load i32, ptr getelementptr inbounds (i8, ptr @0, i64 1), align 1, !range !1
  %seen = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4
  store volatile i32 %plain, ptr addrspace(1) @far, align 4, !nontemporal !{i32 1}
  store atomic i32 %seen, ptr %slot unordered, align 4
  %swap = cmpxchg weak ptr %p, i32 %seen, i32 0 acq_rel monotonic, align 4
  %old = atomicrmw volatile fmax ptr %p, float 2.500000e+00 monotonic, align 4
  fence seq_cst
  %next = va_arg ptr %p, i64
  tail call void @callee(ptr nonnull %p) #0 [ "deopt"(i32 %seen, ptr null), "ours"() ]
  %moved = call i32 asm sideeffect "mov $0, $1", "=r,r"(i32 %seen)
  ret void
}

define i32 @flow(i32 %0, ptr %target) personality ptr @personality {
  switch i32 %0, label %named [
    i32 0, label %2
    i32 -1, label %2
  ]

2:
  indirectbr ptr %target, [label %3, label %named]

3:
  %4 = invoke i32 @produce()
          to label %named unwind label %pad

named:
  %5 = phi i32 [ %0, %1 ], [ 1, %2 ], [ %4, %3 ]
  %6 = callbr i32 asm "", "=r,!i"()
          to label %10 [label %7]

7:
  %8 = icmp eq ptr %target, blockaddress(@flow, %3)
  %9 = add i32 %5, %6
  br i1 %8, label %7, label %10, !prof !2

10:
  ret i32 %5

pad:
  %11 = landingpad { ptr, i32 }
          cleanup
          catch ptr @hidden
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %11
}

define void @funclets() personality ptr @personality {
  %1 = invoke i32 @produce()
          to label %done unwind label %2

2:
  %3 = cleanuppad within none []
  cleanupret from %3 unwind label %4

4:
  %5 = catchswitch within none [label %6] unwind to caller

6:
  %7 = catchpad within %5 [ptr null, i32 64]
  %8 = call i32 @produce() [ "funclet"(token %7) ]
  catchret from %7 to label %done

done:
  ret void
}

attributes #0 = { nounwind "key"="va}ue" }

!named = !{!0}

!0 = distinct !{!0, !"text", ptr @0, null}
!1 = !{i32 0, i32 9}
!2 = !{!"branch_weights", i32 1, i32 2}
