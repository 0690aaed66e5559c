/* PHP's current time zone, which no Rust crate knows: its offset, and a callback for when a script changes it. */

#include "php.h"
#include "ext/date/php_date.h"

/* Zones change their offset only on a quarter of an hour. */
#define QUARTER_HOUR 900

/* The date extension does not export its globals, so they are reached through its module. */
#ifdef ZTS
static ts_rsrc_id date_globals_id;
#define DATE_GLOBALS TSRMG_BULK(date_globals_id, const zend_date_globals *)
#else
static const zend_date_globals *date_globals;
#define DATE_GLOBALS date_globals
#endif

/* The last offset that this thread looked up, with its zone and the start of its quarter of an hour. */
ZEND_TLS char cached_zone[64];
ZEND_TLS int64_t cached_from;
ZEND_TLS int32_t cached_offset;
ZEND_TLS bool has_looked_up;

static void find_date_globals(void)
{
    zend_module_entry *date = zend_hash_str_find_ptr(&module_registry, ZEND_STRL("date"));
#ifdef ZTS
    date_globals_id = *date->globals_id_ptr;
#else
    date_globals = date->globals_ptr;
#endif
}

/* What the script has set, or else date.timezone. */
static const char *zone_name(void)
{
    const zend_date_globals *globals = DATE_GLOBALS;
    const char *zone = globals->timezone ? globals->timezone : globals->default_timezone;
    return zone ? zone : "";
}

static zend_never_inline int32_t look_up_offset(int64_t time)
{
    /* Running out of memory must not longjmp over a caller that holds a lock. */
    zend_try {
        zend_string *offset = php_format_date(ZEND_STRL("Z"), time, /* localtime */ true);
        cached_offset = atoi(ZSTR_VAL(offset));
        cached_from = time - time % QUARTER_HOUR;
        snprintf(cached_zone, sizeof cached_zone, "%s", zone_name());
        has_looked_up = true;
        zend_string_release(offset);
    } zend_end_try();
    return cached_offset;
}

/* It is cached, since a look-up opens the zone's file. */
int32_t tally_utc_offset(int64_t time)
{
    bool is_same_quarter = (uint64_t) (time - cached_from) < QUARTER_HOUR;
    if (EXPECTED(has_looked_up && is_same_quarter && strcmp(zone_name(), cached_zone) == 0)) {
        return cached_offset;
    }
    return look_up_offset(time);
}

/* Empty until an offset has been looked up. */
const char *tally_zone_name(void)
{
    return has_looked_up ? zone_name() : "";
}

static void (*on_change)(void);
static zif_handler earlier_setter;
static zend_ini_entry *setting;
static ZEND_INI_MH((*earlier_on_modify));

static ZEND_NAMED_FUNCTION(set_zone)
{
    earlier_setter(INTERNAL_FUNCTION_PARAM_PASSTHRU);
    on_change();
}

static ZEND_INI_MH(on_modify)
{
    on_change();
    return earlier_on_modify(entry, new_value, mh_arg1, mh_arg2, mh_arg3, stage);
}

/* NULL if disable_functions has removed it, which happens after the module has started. */
static zend_internal_function *find_setter(void)
{
    return zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("date_default_timezone_set"));
}

/* Comparing the zone's name on every hit would be a tenth of the hit's cost. */
void tally_watch_zone(void (*callback)(void))
{
    find_date_globals();
    on_change = callback;
    zend_internal_function *setter = find_setter();
    if (setter) {
        earlier_setter = setter->handler;
        setter->handler = set_zone;
    }
    setting = zend_hash_str_find_ptr(EG(ini_directives), ZEND_STRL("date.timezone"));
    earlier_on_modify = setting->on_modify;
    setting->on_modify = on_modify;
}

void tally_unwatch_zone(void)
{
    zend_internal_function *setter = find_setter();
    if (setter && setter->handler == set_zone) {
        setter->handler = earlier_setter;
    }
    if (setting->on_modify == on_modify) {
        setting->on_modify = earlier_on_modify;
    }
}
