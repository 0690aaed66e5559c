<?php

namespace Tests\Support;

/** A store's file as bytes. src/store/format.rs says where everything lies. */
final class StoreFile
{
    public const WORD = 8;
    public const GRANULE = 32;
    public const PAGE = 4096;
    /** The file starts with the magic, the version and the hash seed. Without these no record can be checked. */
    public const IDENTITY_BYTES = 4 * self::WORD;
    public const FIRST_SHARD_PAGE = 2;
    public const SHARDS = 64;

    private const BOOT_OFFSET = 5 * self::WORD;
    private const LEAST_WRITER_OFFSET = 7 * self::WORD;
    private const CREATED_AT_OFFSET = 34 * self::WORD;
    /** The second page of each group lists the owners of the group's pages. */
    private const GROUP_PAGES = 512;
    /** A record page starts with a stamp of its owner, and then a bit for each granule that is in use. */
    private const USED_OFFSET = self::WORD;
    private const USED_BYTES = 2 * self::WORD;

    private function __construct(private string $path)
    {
    }

    public static function of(Site $site): self
    {
        return new self($site->store());
    }

    /** Writes a header with this hash seed, which decides where each key goes. The first opener does the rest. */
    public function create(int $seed): self
    {
        $version = 1;
        $identity = 'TALLYSTO' . pack('VVPP', $version, ~$version, $seed, ~$seed);
        $header = str_pad($identity, self::PAGE, "\0");
        mkdir(dirname($this->path));
        return $this->put(substr_replace($header, pack('P', time()), self::CREATED_AT_OFFSET, self::WORD));
    }

    /** Makes a store that this release refuses, so that the site has none that it can use. */
    public function createForANewerRelease(): self
    {
        return $this->create(1)->setFormat(99, leastWriter: 99);
    }

    /** @param ?int $leastWriter The least format that may write. Format 1 names none. */
    public function setFormat(int $format, ?int $leastWriter = null): self
    {
        $guarded = fn(?int $number) => $number === null ? pack('P', 0) : pack('VV', $number, ~$number);
        return $this->patch(self::WORD, $guarded($format))->patch(self::LEAST_WRITER_OFFSET, $guarded($leastWriter));
    }

    public function bytes(): string
    {
        return file_get_contents($this->path);
    }

    public function put(string $bytes): self
    {
        file_put_contents($this->path, $bytes);
        return $this;
    }

    /** Writes over some bytes, and leaves the rest. */
    public function patch(int $offset, string $bytes): self
    {
        $file = fopen($this->path, 'r+');
        fseek($file, $offset);
        fwrite($file, $bytes);
        fclose($file);
        return $this;
    }

    public function zeroPage(int $page): self
    {
        return $this->patch(self::PAGE * $page, str_repeat("\0", self::PAGE));
    }

    /** Gives the store another boot's id. */
    public function reboot(): self
    {
        return $this->patch(self::BOOT_OFFSET, random_bytes(self::WORD));
    }

    /** Puts back the shards' own pages, with their undo lists, as an earlier copy has them. */
    public function revertShards(string $earlier): self
    {
        $start = self::PAGE * self::FIRST_SHARD_PAGE;
        return $this->patch($start, substr($earlier, $start, self::PAGE * self::SHARDS));
    }

    /** For each record page, by its number: its owner, the granules in use, and whether its first record is sealed. */
    public function layout(): array
    {
        $bytes = $this->bytes();
        $layout = [];
        foreach (self::recordPages($bytes) as $page) {
            $start = self::PAGE * $page;
            $ownerAndGranules = substr($bytes, $start, self::USED_OFFSET + self::USED_BYTES);
            $firstRecord = new StoredRecord($bytes, $start + self::GRANULE);
            $layout[$page] = [bin2hex($ownerAndGranules), $firstRecord->isSealed];
        }
        return $layout;
    }

    /** @return list<StoredRecord> The records of one kind, in a store that is sound. */
    public function records(int $kind): array
    {
        $bytes = $this->bytes();
        $records = [];
        foreach (self::recordPages($bytes) as $page) {
            $granule = 1;
            while ($granule < ( self::PAGE / self::GRANULE )) {
                if (!self::isInUse($bytes, $page, $granule)) {
                    $granule++;
                    continue;
                }
                $record = new StoredRecord($bytes, ( self::PAGE * $page ) + ( self::GRANULE * $granule ));
                if ($record->kind === $kind) {
                    $records[] = $record;
                }
                $granule += $record->granules();
            }
        }
        return $records;
    }

    /** The numbers of the pages that the owner table gives to some kind of record. */
    private static function recordPages(string $bytes): array
    {
        $numbers = [];
        $pages = intdiv(strlen($bytes), self::PAGE);
        for ($page = self::FIRST_SHARD_PAGE + self::SHARDS; $page < $pages; $page++) {
            $positionInGroup = $page % self::GROUP_PAGES;
            $table = $page - $positionInGroup + 1;
            $kind = ord($bytes[( self::PAGE * $table ) + ( self::WORD * $positionInGroup )] ?? "\0");
            if ($kind !== 0 && $page !== $table) {
                $numbers[] = $page;
            }
        }
        return $numbers;
    }

    private static function isInUse(string $bytes, int $page, int $granule): bool
    {
        $eightGranules = ord($bytes[( self::PAGE * $page ) + self::USED_OFFSET + intdiv($granule, 8)]);
        return ( ( $eightGranules >> ( $granule % 8 ) ) & 1 ) === 1;
    }
}
