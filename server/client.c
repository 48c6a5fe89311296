#include "server/client.h"

#include <curl/curl.h>
#include <stdlib.h>

#include "server/options.h"

bool client_open(Client *client, Arena *arena, Error *err) {
    const char *url = getenv("LATFLOW_URL"), *token = getenv("LATFLOW_TOKEN"),
               *local = "http://" DEFAULT_ADDRESS;
    char *base = PRINT(arena, "%s", url && *url ? url : local);
    if (base[strlen(base) - 1] == '/')
        base[strlen(base) - 1] = 0;
    if ((!token || !*token) && (strcmp(base, local) != 0 ||
                                !read_token_file(DEFAULT_DATABASE ".token", arena, &token, err)))
        return FAIL(ERROR_UNAUTHORISED, "set LATFLOW_TOKEN; the admin token is in the .token file "
                                        "beside the server's database");
    *client = (Client){
        base, PRINT(arena, "Authorization: Bearer %.*s", (int)strcspn(token, "\r\n"), token),
        arena};
    return true;
}

static size_t receive(char *data, size_t size, size_t count, void *buffer) {
    buffer_append(buffer, data, size * count);
    return size * count;
}

static void free_handle(void *handle) {
    curl_easy_cleanup(handle);
}
static void free_headers(void *headers) {
    curl_slist_free_all(headers);
}

bool client_request(const Client *client, const char *method, const char *path, FILE *body,
                    json_t **reply, Error *err) {
    SCRATCH(scratch);
    Buffer *received = CHECKED(buffer_new(scratch, err));
    struct curl_slist *headers = curl_slist_append(NULL, client->authorization);
    TRY(arena_defer(scratch, free_headers, headers, err));
    CURL *handle = curl_easy_init();
    TRY(arena_defer(scratch, free_handle, handle, err));
    curl_easy_setopt(handle, CURLOPT_URL, PRINT(scratch, "%s%s", client->url, path));
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, received);
    /* A local server's token must not pass through a web proxy. */
    const char *direct = getenv("no_proxy");
    curl_easy_setopt(handle, CURLOPT_NOPROXY,
                     PRINT(scratch, "127.0.0.1,localhost,::1,%s", direct ? direct : ""));
    if (body && fseeko(body, 0, SEEK_END) == 0) {
        curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)ftello(body));
        curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(handle, CURLOPT_READDATA, body);
        rewind(body);
    }
    const CURLcode outcome = curl_easy_perform(handle);
    if (outcome != CURLE_OK)
        return FAIL(ERROR_INTERNAL, "%s: %s; is `latflow serve` running?", client->url,
                    curl_easy_strerror(outcome));
    long status;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    *reply = json_parse(buffer_bytes(received), client->arena, err);
    const char *detail = json_string_value(json_object_get(*reply, "detail"));
    if (status >= 300 || (!*reply && received->size))
        return detail ? FAIL(status == 404 ? ERROR_NOT_FOUND : ERROR_INVALID, "%s", detail)
                      : FAIL(ERROR_INTERNAL, "%s answered %ld, and not as latflow does",
                             client->url, status);
    return true;
}

bool client_escape(const Client *client, const char *text, const char **escaped, Error *err) {
    char *result = curl_easy_escape(NULL, text, 0);
    *escaped = result;
    return arena_defer(client->arena, curl_free, result, err);
}
