/* Serves the dashboard straight from the program's image, so it takes no memory until asked for.
 * The files hold no data, and need no token. */
#include "api/dashboard.h"

#include "api/route.h"

/* Plotly styles its elements inline, and draws heat maps and exports through data and blob URLs. */
static const char POLICY[] =
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'";

static bool get_page(Call *call, Error *err) {
    call->response.content_type = "text/html; charset=utf-8";
    call->response.body = dashboard_page;
    reply_header(call, "Content-Security-Policy", POLICY);
    reply_header(call, "Referrer-Policy", "no-referrer");
    reply_header(call, "Cross-Origin-Opener-Policy", "same-origin");
    return true;
}

static bool get_asset(Call *call, Error *err) {
    for (const Asset *asset = dashboard_assets; asset->name; asset++)
        if (strcmp(asset->name, call->target) == 0) {
            call->response.content_type = asset->content_type;
            call->response.body = asset->content;
            reply_header(call, "Content-Encoding", "gzip");
            /* The bundler names every script but the entry by its content. */
            if (strstr(asset->name, ".js") && strcmp(asset->name, "main.js") != 0)
                reply_header(call, "Cache-Control", "public, max-age=31536000, immutable");
            return true;
        }
    return FAIL(ERROR_NOT_FOUND, "the dashboard has no file '%.80s'", call->target);
}

const Route dashboard_routes[] = {
    {"GET", "/", get_page, "The dashboard.", .is_public = true},
    {"GET", "/assets/{name}", get_asset, "One of the dashboard's files, compressed with gzip.",
     .is_public = true},
    {0},
};
