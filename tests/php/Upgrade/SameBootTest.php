<?php

namespace Tests\Upgrade;

use Tests\Support\ReleaseFiles;
use Tests\Support\TestCase;

/** A copy of a store is opened as after a reboot, which drops its cached reads. A real upgrade keeps the file. */
final class SameBootTest extends TestCase
{
    /** @dataProvider \Tests\Support\ReleaseFiles::all */
    public function testWhatAReleaseHasJustWrittenOpensWhole(ReleaseFiles $files): void
    {
        $site = $this->site($files->database);
        $files->history::live($site->onRelease($files->version));
        $files->history::assertWhole($site);
    }
}
