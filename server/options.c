#include "server/options.h"

#include <errno.h>
#include <getopt.h>
#include <ini.h>

enum { MOST_OPTIONS = 64 };

/* Lists the table's entries, and those of its groups; returns the list's end. */
static const Param **list_params(const Param *table, const Param **list) {
    for (const Param *param = table; param->name; param++)
        if (*param->name)
            *list++ = param;
        else
            list = list_params(param->fields, list);
    return list;
}

static bool name_options(const Param **params, Arena *arena, struct option *options, Error *err) {
    for (const Param *param; (param = *params++);) {
        char *name = PRINT(arena, "%s", param->name);
        for (char *c = name; (c = strchr(c, '_'));)
            *c = '-';
        *options++ =
            (struct option){name, param->type == PARAM_FLAG ? no_argument : required_argument};
    }
    *options = (struct option){"help", no_argument, NULL, 'h'};
    return true;
}

static void print_usage(const Command *command, const Param **params,
                        const struct option *options) {
    printf("Usage: latflow %s", command->name);
    if (command->operand)
        printf(" %s", command->operand);
    if (command->more)
        printf(" %s", command->more);
    printf(" [options]\n%s\n\n", command->description);
    for (const Param *param; (param = *params++); options++) {
        printf("  --%-18s %s", options->name, param->description);
        for (const char *const *choice = param->choices; choice && *choice; choice++)
            printf("%s%s%s", choice == param->choices ? " One of " : ", ", *choice,
                   choice[1] ? "" : ".");
        printf("%s%s\n", param->fallback ? " Default: " : "",
               param->fallback ? param->fallback : "");
    }
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

typedef struct {
    const Command *command;
    json_t *values;
} Config;

static int take_setting(void *context, const char *section, const char *name, const char *text) {
    const Config *config = context;
    const Param *param = param_find(config->command->options, name);
    return param &&
           json_object_set_new(config->values, name, value_from_text(param->type, text)) == 0;
}

static bool add_config(const Command *command, const char *path, json_t *values, Error *err) {
    SCRATCH(scratch);
    Config config = {command, KEEP(scratch, json_object())};
    const int line = ini_parse(path, take_setting, &config);
    if (line < 0)
        return FAIL(ERROR_INVALID, "%s: %s", path, strerror(errno));
    if (line > 0)
        return FAIL(ERROR_INVALID,
                    "%s, line %d: expected `name = value`, with a name from latflow %s --help",
                    path, line, command->name);
    return json_object_update_missing(values, config.values) == 0 || OUT_OF_MEMORY();
}

bool parse_options(const Command *command, int count, char **arguments, Arena *arena,
                   const char **operand, void **bound, Error *err) {
    struct option options[MOST_OPTIONS] = {0};
    json_t *values = KEEP(arena, json_object());
    const Param *params[MOST_OPTIONS] = {0};
    list_params(command->options, params);
    TRY(name_options(params, arena, options, err));
    *bound = NULL;
    for (int index, found; (found = getopt_long(count, arguments, ":h", options, &index)) != -1;) {
        if (found == 'h') {
            print_usage(command, params, options);
            return true;
        }
        if (found)
            return FAIL(ERROR_INVALID, "%s %s; see latflow %s --help", arguments[optind - 1],
                        found == ':' ? "needs a value" : "is unknown", command->name);
        SET(values, params[index]->name,
            value_from_text(params[index]->type, optarg ? optarg : "true"));
    }
    *operand = arguments[optind];
    const int further = count - optind - (command->operand != NULL);
    if (further < 0 || (further && !command->more))
        return FAIL(ERROR_INVALID, "%s takes %s; see latflow %s --help", command->name,
                    command->operand ? command->operand : "only options", command->name);
    const char *config = json_string_value(json_object_get(values, "config"));
    *bound = NEW(arena, char, command->options_size);
    if (command->more)
        *(Names *)*bound = (Names){(size_t)further, (const char **)arguments + count - further};
    return (!config || add_config(command, config, values, err)) &&
           bind_object(command->options, values, arena, *bound, err);
}

bool read_token_file(const char *path, Arena *arena, const char **token, Error *err) {
    char *word = NEW(arena, char, 256);
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(ERROR_NOT_FOUND, "%s: %s", path, strerror(errno));
    const bool found = fscanf(file, "%255s", word) == 1;
    fclose(file);
    *token = word;
    return found || FAIL(ERROR_NOT_FOUND, "%s is empty", path);
}
