<?php

namespace Tests\Support;

/** A record as it lies in a store's file. */
final class StoredRecord
{
    /** The kinds whose value is one word: a number of hits. */
    public const SITE_HITS = 1;
    public const HITS = 2;

    private const WORD = StoreFile::WORD;
    /** Shape, check and lifetime. */
    private const HEAD_WORDS = 3;
    private const TWELVE_BITS = 0xfff;

    public readonly int $kind;
    public readonly string $key;
    /** All of it, from its shape to the last word of its key. */
    public readonly string $bytes;
    public readonly int $firstValueWord;
    public readonly bool $isSealed;

    public function __construct(string $file, public readonly int $offset)
    {
        $words = unpack('Pshape/Pcheck/Plifetime/Pvalue', $file, $offset);
        $keyBytes = ( $words['shape'] >> 8 ) & self::TWELVE_BITS;
        $valueWords = ( $words['shape'] >> 20 ) & self::TWELVE_BITS;
        $keyStart = self::WORD * ( self::HEAD_WORDS + $valueWords );
        $keyWords = (int) ceil($keyBytes / self::WORD);

        $this->kind = $words['shape'] & 0xff;
        $this->bytes = substr($file, $offset, $keyStart + ( self::WORD * $keyWords ));
        $this->key = substr($this->bytes, $keyStart, $keyBytes);
        $this->firstValueWord = $words['value'];
        // A sealed record has the top bit of its lifetime set, which PHP reads as a sign.
        $this->isSealed = $words['lifetime'] < 0;
    }

    public function granules(): int
    {
        return (int) ceil(strlen($this->bytes) / StoreFile::GRANULE);
    }

    /** Whether another version of the file has every byte of this record, in the same place. */
    public function isUntouchedIn(string $file): bool
    {
        return substr($file, $this->offset, strlen($this->bytes)) === $this->bytes;
    }
}
