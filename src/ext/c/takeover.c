/* Drops a site's old definitions of the drop-in names from each file's syntax tree before it is compiled.
 * ext-php-rs has no binding for the syntax tree. */

#include "php.h"
#include "Zend/zend_system_id.h"

/* The bit for a name is 1 << its position, and the class comes last. Stores keep these bits, so the order stays. */
static const struct {
    const char *name;
    uint32_t parameters;
} functions[] = {
    {"InitCEvent", 4},
    {"ResetCEvent", 2},
    {"ShiftCEvent", 2},
    {"CEventLimitReached", 2},
    {"lazyRecordHit", 0},
    {"saveHitsToDb", 0},
    {"AdminMessageNotify", 0},
};
#define FUNCTION_COUNT (sizeof functions / sizeof functions[0])
#define ADMIN_MESSAGE 6
#define COUNTER_CLASS FUNCTION_COUNT

/* The positions of the children of a function's, a class's and a namespace's node. */
enum { FUNCTION_PARAMETERS };
enum { CLASS_PARENT, CLASS_INTERFACES, CLASS_MEMBERS };
enum { NAMESPACE_NAME, NAMESPACE_BLOCK };

/* Called with the bit of each name that is dropped. */
static void (*on_drop)(uint32_t bit);
static bool has_admin_message;
static zend_ast_process_t earlier_hook;

const char *tally_takeover_name(uint32_t position)
{
    return position < FUNCTION_COUNT ? functions[position].name : "SiteStatCounter";
}

static bool is_named(const zend_ast_decl *declaration, const char *name)
{
    return zend_binary_strcasecmp(ZSTR_VAL(declaration->name), ZSTR_LEN(declaration->name), name, strlen(name)) == 0;
}

static bool is_function(const zend_ast_decl *declaration, const char *name, uint32_t parameters)
{
    return is_named(declaration, name)
        && zend_ast_get_list(declaration->child[FUNCTION_PARAMETERS])->children == parameters;
}

/* Whether Tally's class can replace it: it must have no other public members. */
static bool is_plain_counter(const zend_ast_decl *class)
{
    bool is_class = !(class->flags & (ZEND_ACC_INTERFACE | ZEND_ACC_TRAIT | ZEND_ACC_ENUM));
    if (!is_class || class->child[CLASS_PARENT] || class->child[CLASS_INTERFACES]) {
        return false;
    }
    const zend_ast_list *members = zend_ast_get_list(class->child[CLASS_MEMBERS]);
    for (uint32_t n = 0; n < members->children; n++) {
        const zend_ast *member = members->child[n];
        if (!member) {
            continue;
        }
        const zend_ast_decl *method = member->kind == ZEND_AST_METHOD ? (const zend_ast_decl *) member : NULL;
        bool is_hidden = (method ? method->flags : member->attr) & (ZEND_ACC_PRIVATE | ZEND_ACC_PROTECTED);
        bool is_ours = method && (is_function(method, "lazyRecordHit", 0) || is_function(method, "saveHitsToDb", 0));
        if (!is_hidden && !is_ours) {
            return false;
        }
    }
    return true;
}

/* The bit of the name that this statement defines, or 0 if the statement is to stay. */
static uint32_t bit_for(const zend_ast *statement)
{
    const zend_ast_decl *declaration = (const zend_ast_decl *) statement;
    if (statement->kind == ZEND_AST_CLASS) {
        bool is_ours = is_named(declaration, "SiteStatCounter") && is_plain_counter(declaration);
        return is_ours ? 1 << COUNTER_CLASS : 0;
    }
    if (statement->kind != ZEND_AST_FUNC_DECL) {
        return 0;
    }
    for (uint32_t n = 0; n < FUNCTION_COUNT; n++) {
        bool is_defined = n != ADMIN_MESSAGE || has_admin_message;
        if (is_defined && is_function(declaration, functions[n].name, functions[n].parameters)) {
            return 1 << n;
        }
    }
    return 0;
}

static void drop_definitions(zend_ast *tree)
{
    zend_ast_list *statements = zend_ast_get_list(tree);
    for (uint32_t n = 0; n < statements->children; n++) {
        zend_ast *statement = statements->child[n];
        if (!statement) {
            continue;
        }
        if (statement->kind == ZEND_AST_STMT_LIST) {
            drop_definitions(statement);
            continue;
        }
        if (statement->kind == ZEND_AST_NAMESPACE) {
            if (!statement->child[NAMESPACE_BLOCK]) {
                return; /* The rest of the file is in a namespace, where the names are free. */
            }
            if (!statement->child[NAMESPACE_NAME]) {
                drop_definitions(statement->child[NAMESPACE_BLOCK]);
            }
            continue;
        }
        uint32_t bit = bit_for(statement);
        if (bit) {
            on_drop(bit);
            zend_ast_destroy(statement);
            statements->child[n] = NULL;
        }
    }
}

static void hook(zend_ast *tree)
{
    if (tree && tree->kind == ZEND_AST_STMT_LIST) {
        drop_definitions(tree);
    }
    if (earlier_hook) {
        earlier_hook(tree);
    }
}

void tally_install_takeover(bool with_admin_message, void (*callback)(uint32_t bit))
{
    on_drop = callback;
    has_admin_message = with_admin_message;
    earlier_hook = zend_ast_process;
    zend_ast_process = hook;
}

void tally_add_to_system_id(const char *text)
{
    zend_add_system_entropy("tally", "zend_ast_process", text, strlen(text));
}

void tally_remove_takeover(void)
{
    if (zend_ast_process == hook) {
        zend_ast_process = earlier_hook;
    }
}
