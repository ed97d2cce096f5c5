; What LLVM 23 writes and earlier versions do not.
module asm
    ".text"
    ".globl outside"

@floats = constant [4 x float] [float 1.000000e-01, float f0x3EAAAAAB, float +snan(0x1), float -inf]
@bytes = global <2 x b8> <b8 1, b8 -1>

define double @f(ptr %0, double %1) memory(readwrite, target_mem: none) {
  store float 1.000000e-01, ptr %0, align 4
  store float f0x3EAAAAAB, ptr %0, align 4
  store float f0x7FC00001, ptr %0, align 4
  store x86_fp80 +nan(0x10000000000), ptr %0, align 16
  %3 = load b64, ptr %0, align 8
  store b64 7, ptr %0, align 8
  %4 = bitcast b64 %3 to double
  %5 = fadd double %4, f0x3FD5555555555555
  %6 = fmul double %5, -qnan
  ret double %6
}

!llvm.ident = !{!0}

!0 = !{!"clang version 23.1.0"}
