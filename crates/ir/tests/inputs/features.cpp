// C++ that needs no headers, so that it compiles for every target.
namespace std {
template <class Result, class...> struct coroutine_traits { using promise_type = Result::promise_type; };
template <class = void> struct coroutine_handle {
  static coroutine_handle from_address(void *) noexcept;
  template <class Other> operator coroutine_handle<Other>() noexcept;
};
}

struct Guard { Guard(); Guard(const Guard &); ~Guard(); int depth; };
struct Shape { virtual ~Shape() {} virtual int area() const { return 0; } };
struct Named { virtual const char *name() = 0; };
struct Square : virtual Shape, Named {
  int side = 2;
  int area() const override { return side * side; }
  const char *name() override { return "square"; }
};
int risky(Guard);
Guard global;
inline int shared = risky(global);
thread_local Guard local;

Shape *make() { return new Square; }
int member(Square &s, int (Square::*method)() const) { return (s.*method)() + s.area() + local.depth; }
int forward(int x) { [[clang::musttail]] return forward(x - shared); }

int catches(Shape *shape) {
  static Guard once;
  Guard outer;
  try {
    Guard inner;
    try { return risky(inner) + shape->area(); } catch (int code) { risky(outer); throw; }
  } catch (const Shape &caught) {
    return caught.area();
  } catch (...) {
    delete shape;
  }
  return [&](int x) noexcept { return risky(outer) + x; }(1);
}

struct Pause {
  bool await_ready() noexcept;
  template <class Handle> void await_suspend(Handle) noexcept {}
  void await_resume() noexcept {}
};
struct Task {
  struct promise_type {
    Task get_return_object();
    Pause initial_suspend();
    Pause final_suspend() noexcept;
    Pause yield_value(int);
    void return_void();
    void unhandled_exception();
  };
};
Task count(int limit) {
  Guard held;
  for (int i = 0; i < limit; i++) co_yield risky(held);
}
