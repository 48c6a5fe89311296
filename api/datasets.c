/* Creating, listing and deleting datasets. */
#include "api/dataset_view.h"
#include "api/route.h"

static bool list_datasets(Call *call, Error *err) {
    SCRATCH(scratch);
    const Page *page = call->query;
    DatasetRow *rows;
    size_t count;
    return dataset_list(BEGIN(call->service->db, DB_READ, scratch), (int64_t)page->cursor,
                        page->limit + 1, scratch, &rows, &count, err) &&
           reply_page(call, page, rows, count, sizeof *rows, describe_dataset, err);
}

static bool get_dataset(Call *call, Error *err) {
    SCRATCH(scratch);
    DatasetView view;
    TRY(view_dataset(BEGIN(call->service->db, DB_READ, scratch), call->target, scratch, &view,
                     err));
    json_t *reply = KEEP(scratch, describe_dataset(view.row)), *ensembles = json_array();
    SET(reply, "ensembles", ensembles);
    for (size_t e = 0; e < view.count; e++)
        APPEND(ensembles, describe_ensemble(&view.ensembles[e]));
    return reply_json(call, json_incref(reply), err);
}

static bool put_dataset(Call *call, Error *err) {
    SCRATCH(scratch);
    TRY(check_plain_name("the dataset's name", call->target, err));
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    bool created;
    TRY(change_dataset(tx, call->target, call->json, &created, err) && db_commit(tx, err));
    call->response.status = created ? 201 : 200;
    return get_dataset(call, err);
}

static bool delete_dataset(Call *call, Error *err) {
    SCRATCH(scratch);
    TRY(service_lock_data(call->service, scratch, err));
    Transaction *tx = BEGIN(call->service->db, DB_WRITE, scratch);
    DatasetRow *row;
    return dataset_find(tx, call->target, scratch, &row, err) && dataset_delete(tx, row->id, err) &&
           db_commit(tx, err) && db_shrink(call->service->db, err);
}

const Route dataset_routes[] = {
    {"GET", "/v1/datasets", list_datasets, "List the datasets.", SHAPE(page_fields, Page)},
    {"GET", "/v1/datasets/{name}", get_dataset, "A dataset, with its ensembles."},
    {"PUT", "/v1/datasets/{name}", put_dataset,
     "Create a dataset, or change the fields that are given.", .fields = {dataset_fields},
     .body = BODY_JSON},
    {"DELETE", "/v1/datasets/{name}", delete_dataset, "Delete a dataset. Its models stay.",
     .status = 204},
    {0},
};
