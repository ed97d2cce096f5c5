; As a person might type it: a } and a " in a comment.
%Pair = type {i32,%Later} %Later = type {}
define i32 @forward(ptr, i32 %"odd name\0A") nounwind { ; the entry block has no label
	br label %later
earlier: ret i32
   %sum
later:
  load i32,ptr %0   ; no name and no alignment
  /* a { block " comment */ %pair = load %Pair , ptr
     @pair
  %first = extractvalue %Pair %pair,0 store i32 %first, ptr %0
  %sum = add nsw i32 %2, ; in the middle
     %"odd name\0A"
  call void @later_declared(i32 u0x10) cold br label %earlier
  unreachable }
@pair = global %Pair {i32 1,%Later{}}
declare void @later_declared(i32)
define void@tight(i1%c){br i1%c,label%"a b",label%-1.$ "a b":br label%-1.$ -1.$:%p=phi float[1.,%0],[-2.5e0,%"a b"]ret void}
