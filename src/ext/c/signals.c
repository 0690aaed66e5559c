/* Hears of a signal that would kill the script, without getting in the way of the application's own handlers. */

#include "php.h"
#include <signal.h>

/* The official php-fpm images stop their containers with QUIT, whatever those run. */
static const int SIGNALS[] = {SIGTERM, SIGINT, SIGQUIT, SIGHUP};

static void (*on_signal)(int);
static void (*on_interrupt)(void);
static void (*earlier_interrupt)(zend_execute_data *call);
static zend_atomic_bool *interrupt_flag;
static zif_handler earlier_setter;

static void handle(int signal)
{
    int earlier_errno = errno;
    on_signal(signal);
    zend_atomic_bool_store_ex(interrupt_flag, true);
    errno = earlier_errno;
}

static void interrupt(zend_execute_data *call)
{
    on_interrupt();
    if (earlier_interrupt) {
        earlier_interrupt(call);
    }
}

static void catch_if_unhandled(int signal)
{
#ifdef ZEND_SIGNALS
    /* PHP has its own handler in the kernel, which looks here. zend_sigaction() would also unblock the signal. */
    zend_signal_entry_t *entry = &SIGG(handlers)[signal - 1];
    if (entry->handler == (void *) SIG_DFL) {
        *entry = (zend_signal_entry_t) {.flags = 0, .handler = (void *) handle};
    }
#endif
    struct sigaction action;
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
        action.sa_handler = handle;
        action.sa_flags = SA_RESTART;
        sigaction(signal, &action, NULL);
    }
}

static void catch_all_unhandled(void)
{
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        catch_if_unhandled(SIGNALS[i]);
    }
}

/* Wraps pcntl_signal(), since many handlers end by restoring the default and raising the signal again. */
static ZEND_NAMED_FUNCTION(set_handler)
{
    earlier_setter(INTERNAL_FUNCTION_PARAM_PASSTHRU);
    catch_all_unhandled();
}

/* `callback` runs after a signal that was caught, before PHP runs any more of the script. The JIT must know of this
 * from the start. */
void tally_watch_interrupts(void (*callback)(void))
{
    on_interrupt = callback;
    earlier_interrupt = zend_interrupt_function;
    zend_interrupt_function = interrupt;
}

void tally_unwatch_interrupts(void)
{
    /* A handler that runs from here on finds nothing of PHP's to interrupt. */
    static zend_atomic_bool unread;
    interrupt_flag = &unread;
    if (zend_interrupt_function == interrupt) {
        zend_interrupt_function = earlier_interrupt;
    }
}

/* The library must stay loaded from here on. */
void tally_catch_signals(void (*callback)(int))
{
    on_signal = callback;
    interrupt_flag = &EG(vm_interrupt);
    catch_all_unhandled();
    zend_internal_function *setter = zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("pcntl_signal"));
    if (setter && setter->handler != set_handler) {
        earlier_setter = setter->handler;
        setter->handler = set_handler;
    }
}
