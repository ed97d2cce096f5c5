; RUN: for n in $(seq 150); do echo "int f$n(int *p) { int v = *p; return v ? v : g(p) + p[$n]; }"; done > %t.c
; RUN: clang --target=x86_64-linux-gnu -O1 -g -std=gnu89 -w -S -emit-llvm %t.c -o %t.ll
; RUN: memopt --strict -j1 --passes=shrink-wrap %t.ll -o %t.one && memopt --strict -j4 --passes=shrink-wrap %t.ll | cmp - %t.one
; RUN: opt -disable-output %t.one 2>&1 | cmp - /dev/null && FileCheck %s < %t.one
; New functions and their metadata come out alike, whichever thread makes them.

; CHECK-COUNT-150: define internal i32 @f{{[0-9]+}}.slow.0({{.*}} !dbg
