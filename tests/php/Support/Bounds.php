<?php

namespace Tests\Support;

/** How often something happened, as far as processes that were killed could tell. */
final class Bounds
{
    /** The calls that returned, and said that they had counted. No kill may lose one. */
    public int $acknowledged = 0;
    /** Those, and the calls that never returned. A total above this has counted something twice. */
    public int $begun = 0;
    /** The calls that were acknowledged before the last whole flush. No power cut may lose one. */
    public int $flushed = 0;
}
