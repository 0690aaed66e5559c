<?php

/**
 * Asks Cargo which crates are linked into the extension, and finds their notices.
 */

declare(strict_types=1);

namespace Packaging;

const NOTICE_FILE = '/^((un)?licen[sc]e|copying|copyright|notice)(?!.*\.rs$)/i';

function output_of(string $command): string
{
    $lines = [];
    $status = 0;
    exec($command, $lines, $status);
    if ($status !== 0) {
        throw new \RuntimeException("$command failed");
    }
    return implode("\n", $lines);
}

/**
 * Cargo's metadata of the crates in the extension. Macros, build scripts and tests leave no code in it.
 *
 * @return array<string, array<string, mixed>> By name and version.
 */
function linked_crates(): array
{
    $tree = output_of('cargo tree --locked --edges normal,no-proc-macro --prefix none');
    // Each line starts as `name v1.2.3`.
    $matches = [];
    preg_match_all('/^\S+ v\S+/m', $tree, $matches);
    $linked = $matches[0];

    $host = escapeshellarg(output_of('rustc --print host-tuple'));
    $json = output_of("cargo metadata --locked --format-version 1 --filter-platform $host");
    $metadata = json_decode($json, true, flags: JSON_THROW_ON_ERROR);
    $crates = [];
    foreach ($metadata['packages'] as $crate) {
        $isLinked = in_array("$crate[name] v$crate[version]", $linked, true);
        $isTally = $crate['id'] === $metadata['resolve']['root'];
        if ($isLinked && !$isTally) {
            $crates["$crate[name] $crate[version]"] = $crate;
        }
    }
    ksort($crates);
    return $crates;
}

/**
 * Subfolders are searched too, since a crate may hold others' code or data under their own terms.
 *
 * @param array<string, mixed> $crate
 * @return array<string, string> The texts, by their paths in the crate.
 */
function notices(array $crate): array
{
    $folder = dirname($crate['manifest_path']);
    $files = new \RecursiveDirectoryIterator($folder, \FilesystemIterator::SKIP_DOTS);
    $notices = [];
    foreach (new \RecursiveIteratorIterator($files) as $file) {
        $path = substr($file->getPathname(), strlen("$folder/"));
        $isInLicenceFolder = str_starts_with(strtolower($path), 'licenses/');
        $isNamedLikeNotice = preg_match(NOTICE_FILE, $file->getFilename()) === 1;
        if ($isInLicenceFolder || $isNamedLikeNotice || $path === $crate['license_file']) {
            $notices[$path] = rtrim((string) file_get_contents($file->getPathname()));
        }
    }
    ksort($notices);
    return $notices;
}

/** @param array<string, mixed> $crate */
function heading(string $title, array $crate): string
{
    $facts = [
        'Crate' => $title,
        'Licence' => $crate['license'],
        'Authors' => implode(', ', $crate['authors']),
        'Source' => $crate['repository'],
    ];
    $heading = "\n" . str_repeat('=', 79) . "\n";
    foreach (array_filter($facts) as $name => $value) {
        $heading .= "$name: $value\n";
    }
    return $heading;
}
