#include "db/digest.h"

#include <sodium.h>

Digest digest_of(const Bytes *pieces, size_t count) {
    unsigned char hash[32];
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    for (size_t i = 0; i < count; i++)
        crypto_generichash_update(&state, (const unsigned char *)pieces[i].data, pieces[i].size);
    crypto_generichash_final(&state, hash, sizeof hash);
    Digest digest;
    sodium_bin2hex(digest.hex, sizeof digest.hex, hash, sizeof hash);
    return digest;
}
