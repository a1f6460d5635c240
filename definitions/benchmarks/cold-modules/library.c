/* One of many libraries. The loader must find each of its 64 functions by name, and COMMON in a further library. */

int COMMON(int x);

#define JOIN(number, id) function_##number##_##id
#define NAME(number, id) JOIN(number, id)
#define DEFINE(id) int NAME(NUMBER, id)(int x) { return COMMON(x); }
#define CALL(id) x = NAME(NUMBER, id)(x);
#define FOUR(EACH, id) EACH(id##a) EACH(id##b) EACH(id##c) EACH(id##d)
#define SIXTEEN(EACH, id) FOUR(EACH, id##a) FOUR(EACH, id##b) FOUR(EACH, id##c) FOUR(EACH, id##d)
#define ALL(EACH) SIXTEEN(EACH, a) SIXTEEN(EACH, b) SIXTEEN(EACH, c) SIXTEEN(EACH, d)

ALL(DEFINE)

/* Returns the number of functions that it has called. */
int visit(void) {
  int x = 0;
  ALL(CALL)
  return x;
}
