<?php

namespace Tests\Support;

/** A store's file as bytes. src/store/format.rs says where everything lies. */
final class StoreFile
{
    public const PAGE = 4096;
    private const FIRST_SHARD_PAGE = 2;
    private const SHARDS = 64;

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
        $header = str_pad('TALLYSTO' . pack('VVPP', 1, ~1, $seed, ~$seed), self::PAGE, "\0");
        $createdAt = 8 * 34;
        mkdir(dirname($this->path));
        return $this->put(substr_replace($header, pack('P', time()), $createdAt, 8));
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

    /** Gives the store another boot's id. */
    public function reboot(): self
    {
        $file = fopen($this->path, 'r+');
        fseek($file, 40);
        fwrite($file, random_bytes(8));
        return $this;
    }

    /** Puts back the shards' own pages, with their undo lists, as an earlier copy has them. */
    public function revertShards(string $earlier): self
    {
        $start = self::PAGE * self::FIRST_SHARD_PAGE;
        $length = self::PAGE * self::SHARDS;
        return $this->put(substr_replace($this->bytes(), substr($earlier, $start, $length), $start, $length));
    }

    /** For each record page, by its number: its owner, the granules in use, and whether its first record is sealed. */
    public function layout(): array
    {
        $pages = str_split($this->bytes(), self::PAGE);
        $layout = [];
        foreach (array_slice($pages, self::FIRST_SHARD_PAGE + self::SHARDS, preserve_keys: true) as $number => $page) {
            $owners = $pages[$number - ( $number % 512 ) + 1] ?? str_repeat("\0", self::PAGE);
            $kind = ord($owners[8 * ( $number % 512 )]);
            if ($kind !== 0 && ( $number % 512 ) !== 1) {
                $layout[$number] = [bin2hex(substr($page, 0, 24)), ord($page[55]) >= 0x80];
            }
        }
        return $layout;
    }
}
