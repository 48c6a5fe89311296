#include "server/tls.h"

#include <stdatomic.h>

enum { LONGEST_CHAIN = 16 };

typedef struct {
    gnutls_pcert_st chain[LONGEST_CHAIN];
    unsigned length;
    gnutls_privkey_t key;
} Certificate;

/* A replaced one stays in the arena, because a handshake may still be using it. */
static Certificate *_Atomic current;

static bool succeeded(int status, const char *path, Error *err) {
    return status >= 0 || FAIL(ERROR_INVALID, "%s: %s", path, gnutls_strerror(status));
}

static void free_certificate(void *argument) {
    Certificate *certificate = argument;
    while (certificate->length)
        gnutls_pcert_deinit(&certificate->chain[--certificate->length]);
    gnutls_privkey_deinit(certificate->key);
}

static void free_file(void *content) {
    gnutls_memset(((gnutls_datum_t *)content)->data, 0, ((gnutls_datum_t *)content)->size);
    gnutls_free(((gnutls_datum_t *)content)->data);
}

static bool read_file(const char *path, Arena *arena, gnutls_datum_t **content, Error *err) {
    *content = NEW(arena, gnutls_datum_t, 1);
    return succeeded(gnutls_load_file(path, *content), path, err) &&
           arena_defer(arena, free_file, *content, err);
}

/* Credentials refuse a key that is not the certificate's. */
static int check_pair(const gnutls_datum_t *chain, const gnutls_datum_t *key) {
    gnutls_certificate_credentials_t credentials;
    int status = gnutls_certificate_allocate_credentials(&credentials);
    if (status < 0)
        return status;
    status = gnutls_certificate_set_x509_key_mem(credentials, chain, key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(credentials);
    return status;
}

bool tls_load(const char *chain_path, const char *key_path, Arena *arena, Error *err) {
    SCRATCH(scratch);
    gnutls_datum_t *chain, *key;
    TRY(read_file(chain_path, scratch, &chain, err) && read_file(key_path, scratch, &key, err) &&
        succeeded(check_pair(chain, key), PRINT(scratch, "%s with %s", chain_path, key_path), err));
    Certificate *loaded = NEW(arena, Certificate, 1);
    unsigned length = LONGEST_CHAIN;
    TRY(succeeded(gnutls_privkey_init(&loaded->key), key_path, err) &&
        arena_defer(arena, free_certificate, loaded, err));
    TRY(succeeded(gnutls_privkey_import_x509_raw(loaded->key, key, GNUTLS_X509_FMT_PEM, NULL, 0),
                  key_path, err) &&
        succeeded(gnutls_pcert_list_import_x509_raw(loaded->chain, &length, chain,
                                                    GNUTLS_X509_FMT_PEM, GNUTLS_X509_CRT_LIST_SORT),
                  chain_path, err));
    loaded->length = length;
    current = loaded;
    return true;
}

int tls_current_certificate(gnutls_session_t session, const gnutls_datum_t *authorities,
                            int authority_count, const gnutls_pk_algorithm_t *algorithms,
                            int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                            gnutls_privkey_t *key) {
    Certificate *certificate = current;
    *chain = certificate->chain;
    *length = certificate->length;
    *key = certificate->key;
    return 0;
}
