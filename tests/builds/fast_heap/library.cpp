// A library that is built without memopt.
#include <cstdlib>
#include <cstring>
#include <string>

// The constructor runs before any of the program's.
static char *early = strdup("early");

extern "C" char *exchange(char *from_program) {
  std::string *text = new std::string(std::string(early) + ' ' + from_program + std::string(20, '.'));
  free(from_program);
  char *result = static_cast<char *>(aligned_alloc(64, 64));
  strcpy(result, text->c_str());
  delete text;
  return result;
}

extern "C" char *take_early() { return early; }
