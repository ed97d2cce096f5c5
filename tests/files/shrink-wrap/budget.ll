; RUN: seq -f 'i32 %g, label %%hit' 3 > %t && sed -e "/^CASES/{r $SCRATCH" -e 'd}' %s | memopt --strict --passes=shrink-wrap - | grep -v '^;' | FileCheck %s --check-prefix=FEW
; RUN: seq -f 'i32 %g, label %%hit' 300 > %t && sed -e "/^CASES/{r $SCRATCH" -e 'd}' %s | memopt --strict --passes=shrink-wrap - | grep -v '^;' | FileCheck %s --check-prefix=MANY
; Two slow paths reach one switch, which each outlined function would copy. Its cases count towards the budget.

; FEW-COUNT-2: switch i32
; MANY: switch i32
; MANY-NOT: switch i32

target triple = "x86_64-unknown-linux-gnu"

declare void @work(i32)

define void @f(i32 %x, i1 %a, i1 %b) {
entry:
  br i1 %a, label %first, label %test
test:
  br i1 %b, label %second, label %fast
fast:
  ret void
first:
  call void @work(i32 1)
  br label %shared
second:
  call void @work(i32 2)
  br label %shared
shared:
  switch i32 %x, label %done [
CASES
  ]
hit:
  call void @work(i32 3)
  br label %done
done:
  ret void
}
