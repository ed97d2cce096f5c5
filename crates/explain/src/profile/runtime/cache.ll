
; A model of a core's own cache: 1 MiB, direct-mapped, in lines of 64 bytes. All modules and threads share its tables,
; and a race between two threads costs only a few counts.

; For each set: 32 bits of the number of its line, 16 for the stream that brought it in, and one for each of its
; four-byte words that has been used since.
@memopt.cache = common global [16384 x i64] zeroinitializer
; For an access, by the address of its counters: the address and the stride of its last miss, and then the words and the
; number of its lines that have been evicted since. A set names these and not the counters, which `dlclose` may unmap.
@memopt.streams = common global [4096 x [4 x i64]] zeroinitializer

; %words has a bit for each word of the access.
define internal void @memopt.touch(ptr %address, ptr %counters, i64 %words) nounwind {
entry:
  %byte = ptrtoint ptr %address to i64
  %line = lshr i64 %byte, 6
  ; Without the higher bits, arrays that lie a multiple of the cache's size apart would evict each other at every step.
  %higher = lshr i64 %line, 14
  %mixed = xor i64 %line, %higher
  %index = and i64 %mixed, 16383
  %set = getelementptr i64, ptr @memopt.cache, i64 %index
  %held = load atomic i64, ptr %set monotonic, align 8
  %word = lshr i64 %byte, 2
  %first = and i64 %word, 15
  %shifted = shl i64 %words, %first
  %used = and i64 %shifted, 65535
  %tag = shl i64 %line, 32
  %filled = or i64 %tag, %used
  ; A store on every hit would make each access of a line wait for the one before.
  %relevant = or i64 %used, -4294967296
  %known = and i64 %held, %relevant
  %is.known = icmp eq i64 %known, %filled
  br i1 %is.known, label %done, label %news
done:
  ret void
news:
  %difference = xor i64 %held, %tag
  %is.hit = icmp ult i64 %difference, 4294967296
  br i1 %is.hit, label %hit, label %miss
hit:
  %marked = or i64 %held, %used
  store atomic i64 %marked, ptr %set monotonic, align 8
  ret void
miss:
  tail call void @memopt.miss(i64 %byte, ptr %counters, ptr %set, i64 %held, i64 %filled)
  ret void
}

; The counters are those of `cache::Misses`.
define internal void @memopt.miss(i64 %byte, ptr %counters, ptr %set, i64 %evicted, i64 %filled) nounwind noinline {
entry:
  %number = ptrtoint ptr %counters to i64
  %access = udiv i64 %number, 48
  %own = and i64 %access, 4095
  %owner = shl i64 %own, 16
  %owned = or i64 %filled, %owner
  store atomic i64 %owned, ptr %set monotonic, align 8
  call void @memopt.evict(i64 %evicted)

  %stream = getelementptr [4 x i64], ptr @memopt.streams, i64 %own
  %last = call i64 @memopt.swap(ptr %stream, i64 0, i64 %byte)
  %stride = sub i64 %byte, %last
  %last.stride = call i64 @memopt.swap(ptr %stream, i64 1, i64 %stride)
  %words = call i64 @memopt.swap(ptr %stream, i64 2, i64 0)
  %lines = call i64 @memopt.swap(ptr %stream, i64 3, i64 0)
  call void @memopt.add(ptr %counters, i64 4, i64 %words)
  call void @memopt.add(ptr %counters, i64 5, i64 %lines)

  ; Within four lines of the access's last miss, it is taken for a stream, which the processor prefetches by itself.
  %is.backward = icmp slt i64 %stride, 0
  %negated = sub i64 0, %stride
  %distance = select i1 %is.backward, i64 %negated, i64 %stride
  %is.stream = icmp ule i64 %distance, 256
  %kind = zext i1 %is.stream to i64
  call void @memopt.add(ptr %counters, i64 %kind, i64 1)
  %is.same = icmp eq i64 %stride, %last.stride
  %is.strided = select i1 %is.stream, i1 false, i1 %is.same
  br i1 %is.strided, label %strided, label %done
strided:
  call void @memopt.add(ptr %counters, i64 2, i64 1)
  call void @memopt.add(ptr %counters, i64 3, i64 %distance)
  br label %done
done:
  ret void
}

; Credits the use of a line to the stream that brought it in.
define internal void @memopt.evict(i64 %held) nounwind {
  %owner = lshr i64 %held, 16
  %index = and i64 %owner, 4095
  %stream = getelementptr [4 x i64], ptr @memopt.streams, i64 %index
  %used = and i64 %held, 65535
  %words = call i64 @memopt.count.bits(i64 %used)
  %was.filled = icmp ne i64 %used, 0
  %lines = zext i1 %was.filled to i64
  call void @memopt.add(ptr %stream, i64 2, i64 %words)
  call void @memopt.add(ptr %stream, i64 3, i64 %lines)
  ret void
}

; These two take no lock, which would make each miss wait for the one before.
define internal i64 @memopt.swap(ptr %words, i64 %index, i64 %new) nounwind {
  %word = getelementptr i64, ptr %words, i64 %index
  %old = load atomic i64, ptr %word monotonic, align 8
  store atomic i64 %new, ptr %word monotonic, align 8
  ret i64 %old
}

define internal void @memopt.add(ptr %words, i64 %index, i64 %amount) nounwind {
  %word = getelementptr i64, ptr %words, i64 %index
  %old = load atomic i64, ptr %word monotonic, align 8
  %new = add i64 %old, %amount
  store atomic i64 %new, ptr %word monotonic, align 8
  ret void
}

; Of a 16-bit number. The first product puts each bit in a nibble of its own, and the second sums the nibbles.
define internal i64 @memopt.count.bits(i64 %bits) nounwind {
  %low = and i64 %bits, 32767
  %copies = mul i64 %low, u0x200040008001
  %spread = and i64 %copies, u0x111111111111111
  %sums = mul i64 %spread, u0x1111111111111111
  %of.low = lshr i64 %sums, 60
  %top = lshr i64 %bits, 15
  %count = add i64 %of.low, %top
  ret i64 %count
}
