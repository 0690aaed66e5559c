<?php

declare(strict_types=1);

namespace Tally\Symfony;

use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\Messenger\Event\WorkerRunningEvent;

/**
 * To PHP, a worker's request never ends. This does Tally's housekeeping after each request or message that it handles,
 * and while Messenger's is idle.
 */
final class Tick implements EventSubscriberInterface
{
    /** These end each request, and Tally then keeps house by itself, if the request has used it. */
    private const SAPIS_WITHOUT_WORKERS = ['fpm-fcgi', 'cgi-fcgi', 'apache2handler', 'litespeed', 'cli-server'];
    private const AFTER_OTHER_LISTENERS = -4096;

    /** @return array<string, string|array{string, int}> */
    public static function getSubscribedEvents(): array
    {
        return [WorkerRunningEvent::class => 'tick', 'kernel.terminate' => ['tick', self::AFTER_OTHER_LISTENERS]];
    }

    public function tick(): void
    {
        if (!in_array(PHP_SAPI, self::SAPIS_WITHOUT_WORKERS, true) && function_exists('tally_tick')) {
            tally_tick();
        }
    }
}
