<?php

declare(strict_types=1);

namespace Tally\Fallback;

/**
 * Whether Tally's limits work, and how widely they are shared. A framework's own limiter stays in charge where its
 * counts would be shared more widely.
 *
 * @internal
 */
final class Reach
{
    /**
     * @param ?string $fault Why Tally's limits cannot be relied on.
     * @param bool $isCluster They are always shared, through the database or a `cluster_store`.
     * @param bool $coversAllHosts They are, and that server answered when it was last asked.
     * @param bool $isApplications No application that has another database shares them.
     * @param bool $canShare A call can ask for them to be shared through the database.
     * @param bool $isRedisSupplied They are in a Redis that the application has named.
     */
    private function __construct(
        public readonly ?string $fault,
        public readonly bool $isCluster = false,
        public readonly bool $coversAllHosts = false,
        public readonly bool $isApplications = false,
        public readonly bool $canShare = false,
        public readonly bool $isRedisSupplied = false,
    ) {
    }

    /** The fake counts as missing, since it forgets everything with the request. */
    public static function now(): self
    {
        if (!extension_loaded('tally')) {
            return new self('the tally extension is not loaded');
        }
        try {
            /**
             * @var array{fault: ?string, is_cluster: bool, is_database_away: bool, is_applications: bool,
             *     can_share: bool, is_redis_supplied: bool} $site
             */
            $site = tally_admin('limits_reach');
        } catch (\Tally\Exception $failure) {
            return new self($failure->getMessage());
            // @mago-expect analysis:avoid-catching-error It is how the extension answers an unknown operation.
        } catch (\ValueError) {
            return new self('the tally extension is older than the library');
        }
        return new self(
            $site['fault'],
            isCluster: $site['is_cluster'],
            coversAllHosts: $site['is_cluster'] && !$site['is_database_away'],
            isApplications: $site['is_applications'],
            canShare: $site['can_share'],
            isRedisSupplied: $site['is_redis_supplied'],
        );
    }

    /** Whether all who share this file or folder also share Tally's limits. A volume may be mounted on many hosts. */
    public function covers(string $path): bool
    {
        return $this->fault === null && ($this->coversAllHosts || tally_admin('limits_is_local', [$path]) === true);
    }
}
