
; A model of a core's own cache: 1 MiB, direct-mapped, in lines of 64 bytes. Both tables are weak, so that all modules
; share them. Threads share them too, and a race between two costs at most one count.

; The low bits of the number of the line that each set holds.
@memopt.cache = weak global [16384 x i32] zeroinitializer
; The line at which an access last missed, by the low bits of the address of its counter.
@memopt.streams = weak global [1024 x i32] zeroinitializer

define internal void @memopt.touch(ptr %address, ptr %misses) nounwind {
entry:
  %byte = ptrtoint ptr %address to i64
  %wide.line = lshr i64 %byte, 6
  %line = trunc i64 %wide.line to i32
  ; Without the higher bits, arrays that lie a multiple of the cache's size apart would evict each other at every step.
  %higher = lshr i64 %wide.line, 14
  %mixed = xor i64 %wide.line, %higher
  %set = and i64 %mixed, 16383
  %tag = getelementptr i32, ptr @memopt.cache, i64 %set
  %held = load atomic i32, ptr %tag monotonic, align 4
  %is.hit = icmp eq i32 %held, %line
  br i1 %is.hit, label %done, label %fill
fill:
  store atomic i32 %line, ptr %tag monotonic, align 4
  ; Within four lines of the access's last miss, it is taken for a stream, which the processor prefetches by itself.
  %counter = ptrtoint ptr %misses to i64
  %word = lshr i64 %counter, 3
  %index = and i64 %word, 1023
  %stream = getelementptr i32, ptr @memopt.streams, i64 %index
  %last = load atomic i32, ptr %stream monotonic, align 4
  store atomic i32 %line, ptr %stream monotonic, align 4
  %stride = sub i32 %line, %last
  %biased = add i32 %stride, 4
  %is.stream = icmp ule i32 %biased, 8
  br i1 %is.stream, label %done, label %count
count:
  %counted = atomicrmw add ptr %misses, i64 1 monotonic
  br label %done
done:
  ret void
}
