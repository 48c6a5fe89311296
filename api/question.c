#include "api/question.h"

bool question_open(Call *call, Question *question, Error *err) {
    OpenModel opened;
    TRY(model_cache_open(&call->service->models, call->service->db, call->target, call->arena,
                         &opened, err));
    for (size_t p = 0; p < MAX_PARAMETERS; p++)
        question->given[p] = NAN;
    const char *name;
    json_t *value;
    json_object_foreach(call->parameters, name, value) {
        size_t parameter;
        TRY(schema_find_parameter(&opened.model->schema, name, &parameter, err) ||
            FAIL_IN("unknown query key"));
        question->given[parameter] = json_number_value(value);
    }
    question->head = KEEP(call->arena, json_object());
    return add_model_identity(question->head, opened.row, err) &&
           probe_open(&question->probe, opened.model, call->arena, err);
}
