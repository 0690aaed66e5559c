/* A text that passes between C and Rust. php/bytes.rs has the same struct. */

#include <stddef.h>

struct bytes {
    const char *start;
    size_t length;
};
