/* The supervisor starts with an empty environment, so the sanitizers' options are linked in. */

const char *__asan_default_options(void) { return "detect_leaks=0:abort_on_error=1"; }

const char *__ubsan_default_options(void) { return "print_stacktrace=1:abort_on_error=1"; }
