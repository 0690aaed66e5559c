<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Pages;
use Tests\Support\TestCase;

/** A page is read as a browser or a crawler would read it, or it is reported. */
final class PageReadingTest extends TestCase
{
    private const CHECKER = '/expirychecker.php?expiry=15/6/03';
    private const IMAGE = '<img src="' . self::CHECKER . '">';
    private const EXPIRED = ['verdict' => 'expired', 'expirydate' => '2003-06-15'];
    private const UPDATED = ['verdict' => 'updated', 'expirydate' => '2222-06-11'];
    private const DROPPED = ['verdict' => 'dropped'];
    private const UNREADABLE = ['verdict' => 'unreadable'];
    private const CARRIED = ['verdict' => 'carried'];

    public static function images(): array
    {
        $checker = self::CHECKER;
        $image = self::IMAGE;
        $later = '<img src="/expirychecker.php?expiry=2222-06-11&owner=bob@example.org">';
        $anns = self::EXPIRED + ['owner' => 'ann@example.org'];
        return [
            'data-src' => ["<img src='data:,' data-src='$checker'>", self::EXPIRED],
            'data-lazy-src' => ["<img data-lazy-src='$checker'>", self::EXPIRED],
            'data-echo' => ["<img data-echo='$checker'>", self::EXPIRED],
            'srcset' => ["<img srcset='/a.gif 1x, $checker 2x'>", self::EXPIRED],
            'picture' => ["<picture><source data-srcset='$checker, /a.gif 2x'></picture>", self::EXPIRED],
            'AMP' => ["<amp-pixel src='$checker'></amp-pixel>", self::EXPIRED],
            'background' => ["<p style='background: url(\"$checker\")'>", self::EXPIRED],
            'no extension' => ['<img src="/expirychecker?expiry=15/6/03">', self::EXPIRED],
            'another name' => ['<img src="/dot.php?expiry=15/6/03&owner=ann@example.org">', $anns],
            'escaped twice' => ["<img src='$checker&amp;amp;owner=ann@example.org'>", $anns],
            'escaped thrice' => ["<img src='$checker&amp;amp;amp;owner=ann@example.org'>", $anns],
            'wrapped line' => ["<img src='$checker&owner=ann@\nexample.org#top'>", $anns],
            'a name twice' => ['<img src="/expirychecker.php?expiry=never&expiry=15/6/03">', self::EXPIRED],
            'two images' => ["$later<img src='$checker&owner=ann@example.org'>", $anns],
            'the owner of another image' => ["$image$later", self::EXPIRED + ['owner' => '']],
            'template' => ["<template><template></template>$image</template>$later", self::UPDATED],
            'noscript in a template' => ["<template><noscript>$image</noscript></template>", self::DROPPED],
            'for another page' => ["<img src='$checker&url=http://example.org/other'>", self::UNREADABLE],
            'for another page, and its own' => ["<img src='$checker&url=/other'>$later", self::UPDATED],
            'written by a script' => ["<script>new Image().src = '$checker'</script>", self::UNREADABLE],
            'after an unclosed script' => ["<script src='a.js'/>$image", self::UNREADABLE],
            'a weekday that does not fit' => [
                '<img src="/expirychecker.php?expiry=Fri, 10/02/2026">',
                self::UNREADABLE
            ]
        ];
    }

    public static function tags(): array
    {
        $json = fn($text) => "<script type='application/ld+json'>$text</script>";
        $date = '"expires": "2003-06-15"';
        return [
            'robots, with commas' => [
                '<meta name="robots" content="unavailable_after: Monday, June 15, 2020">',
                ['verdict' => 'expired', 'expirydate' => '2020-06-15']
            ],
            'robots twice' => [
                '<meta name="robots" content="unavailable_after: 2222-06-11">
                <meta name="googlebot" content="unavailable_after: 2003-06-15">',
                self::EXPIRED
            ],
            'a tag in a template' => [
                '<template><meta property="article:expiration_time" content="2003-06-15"></template>',
                self::DROPPED
            ],
            'a range in words' => ['<meta name="dcterms.valid" content="1/1/02 to 15/6/03">', self::EXPIRED],
            'a second owner' => [
                '<link rev=made href="mailto:you@example.com"><link rev=made href="mailto:ann@example.org">',
                ['owner' => 'ann@example.org']
            ],
            'JSON-LD, line break' => [$json("{\"name\": \"Fees\n\tand dates\", $date}"), self::EXPIRED],
            'JSON-LD, CDATA' => [$json("//<![CDATA[\n{{$date}}\n//]]>"), self::EXPIRED],
            'JSON-LD, comments' => [$json("<!--\n/* Fees */ {{$date}}\n-->"), self::EXPIRED],
            'JSON-LD, trailing comma' => [$json("{{$date},};"), self::EXPIRED],
            'JSON-LD, @value' => [$json('{"schema:expires": [{"@value": "2003-06-15"}]}'), self::EXPIRED],
            'JSON-LD, broken' => [$json("{\"name\": \"5\" disks\", $date}"), self::UNREADABLE],
            'JSON-LD, no text' => [$json('{"expires": {"year": 2003}}'), self::UNREADABLE],
            'JSON-LD of a video' => [
                $json("{\"@graph\": [{\"@type\": \"VideoObject\", $date}, {\"expires\": \"2222-06-11\"}]}"),
                self::UPDATED
            ],
            'JSON-LD of another page' => [$json("{\"url\": \"http://example.org/b\", $date}"), self::UNREADABLE]
        ];
    }

    public static function charsets(): array
    {
        $image = fn($message) => '<img src="' . self::CHECKER . "&message=$message\">";
        $polish = ['message' => 'Opłaty'];
        return [
            'header' => [$image("Op\xb3aty \xb1"), ['message' => 'Opłaty ą'], [
                'Content-Type: text/html; Charset="ISO-8859-2"'
            ]],
            'header over meta' => ['<meta charset="koi8-r">' . $image("\xb3"), ['message' => 'ł'], [
                'Content-Type: text/html; charset=ISO-8859-2'
            ]],
            'meta' => ['<meta charset="ISO-8859-2">' . $image("5 \xb3"), ['message' => '5 ł']],
            'http-equiv' => [
                '<meta http-equiv="Content-Type" content="text/html; charset=iso-8859-15">' . $image("\xa45"),
                ['message' => '€5']
            ],
            'XML declaration' => ['<?xml version="1.0" encoding="ISO-8859-15"?>' . $image("\xa45"), [
                'message' => '€5'
            ]],
            'escaped bytes' => ['<meta charset="ISO-8859-2">' . $image('5+%B3'), ['message' => '5 ł']],
            'a cut character' => ["<meta charset='utf-8'><p>Op\xc5</p>" . $image('Opłaty'), $polish],
            'UTF-16 with no mark' => [mb_convert_encoding($image('Opłaty'), 'UTF-16BE', 'UTF-8'), $polish, [
                'Content-Type: text/html; charset=utf-16be'
            ]]
        ];
    }

    public static function answers(): array
    {
        $rule = 'unavailable_after: 15 Jun 2003 15:00:00 PST';
        $refresh = fn($url) => "<meta http-equiv='Refresh' content='0; URL=$url'>";
        return [
            'X-Robots-Tag' => ['<p>', self::EXPIRED, ["X-Robots-Tag: $rule"]],
            'several headers' => ['<p>', self::EXPIRED, [
                'X-Robots-Tag: otherbot: unavailable_after: 2001-01-01',
                'X-Robots-Tag: noarchive',
                "X-Robots-Tag: googlebot: $rule"
            ]],
            'PDF' => ['%PDF-1.4', self::EXPIRED, ['Content-Type: application/pdf', "X-Robots-Tag: $rule"]],
            'source as plain text' => [self::IMAGE, self::DROPPED, ['Content-Type: text/plain']],
            '203' => [self::IMAGE, self::EXPIRED, ['HTTP/1.1 203 From a proxy']],
            'empty' => ["\n", self::CARRIED],
            'deflate' => [gzcompress(self::IMAGE), self::EXPIRED, ['Content-Encoding: deflate']],
            'bare deflate' => [gzdeflate(self::IMAGE), self::EXPIRED, ['Content-Encoding: Deflate']],
            'Brotli' => ["\x1b\x2a\x00", self::CARRIED, ['Content-Encoding: br']],
            'refresh' => [$refresh('stale.html'), self::EXPIRED],
            'Refresh header' => ['<p>', self::EXPIRED, ['Refresh: 3; url=/stale.html']],
            'refresh in a circle' => [$refresh('back.html'), self::CARRIED],
            'login' => ['', self::UNREADABLE, ['Location: /login.html']]
        ];
    }

    /** What must not be taken for a date, or for a fault. */
    public static function lookAlikes(): array
    {
        $checker = self::CHECKER;
        $json = fn($text) => "<script type='application/ld+json'>$text</script>";
        return [
            'link' => ["<a href='$checker' data-copy='$checker'>", self::DROPPED],
            'signed image' => ['<img src="/photo.jpg?expiry=2003-06-15&owner=7">', self::DROPPED],
            'its own url' => ["<img src='$checker&url=https://example.org/page.html?utm_source=a'>", self::EXPIRED],
            'shadow root' => ['<template shadowrootmode="open">' . self::IMAGE . '</template>', self::EXPIRED],
            'another crawler' => ['<meta name="otherbot" content="unavailable_after: 2003-06-15">', self::DROPPED],
            'broken JSON-LD with no date' => [$json('{"name": '), self::DROPPED],
            'a video as main entity' => [
                $json('{"mainEntity": {"@type": "VideoObject", "expires": "2003-06-15"}}'),
                self::EXPIRED
            ],
            'reload' => ['<meta http-equiv="refresh" content="5; url=page.html">', self::DROPPED],
            'refresh without scripts' => [
                '<noscript><meta http-equiv="refresh" content="0; url=stale.html"></noscript>',
                self::DROPPED
            ],
            'x-gzip' => [gzencode(self::IMAGE), self::EXPIRED, ['Content-Encoding: x-gzip']],
            'no coding' => [self::IMAGE, self::EXPIRED, ['Content-Encoding: none']],
            'a part of a page' => ['<p>', self::CARRIED, ['HTTP/1.1 206 Partial Content']]
        ];
    }

    /**
     * @dataProvider images
     * @dataProvider tags
     * @dataProvider charsets
     * @dataProvider answers
     * @dataProvider lookAlikes
     */
    public function testThePageIsReadOrReported(string $body, array $expected, array $headers = []): void
    {
        $pages = new Pages();
        $pages->put('stale.html', self::IMAGE);
        $pages->put('login.html', '<input type="password">');
        $pages->put('back.html', '<meta http-equiv="refresh" content="0; url=page.html">');
        $url = $pages->serve('page.html', $body, $headers);
        $site = $this->site(settings: ['expiry_hosts' => $pages->host, 'expiry_owner_domains' => 'example.org']);
        $read = $site->run(static fn() => tally_admin('expiry_scan', [$url, true]));
        $this->assertEquals($expected, array_intersect_key($read, $expected), $read['reason']);
    }

    public function testARefreshStaysWithinTheListedHosts(): void
    {
        $pages = new Pages();
        $outside = new Pages();
        $url = $pages->serve('page.html', '<p>', ['Refresh: 0; url=' . $outside->put('a.html', self::IMAGE)]);
        $site = $this->site(settings: ['expiry_hosts' => $pages->host]);
        $read = $site->run(static fn() => tally_admin('expiry_scan', [$url, true]));
        $this->assertSame(['carried', []], [$read['verdict'], $outside->requests()]);
    }

    public function testTheImagesScriptReadsAQueryAsTheRecheckDoes(): void
    {
        $site = $this->site(settings: ['expiry_hosts' => 'example.org']);
        $script = Machine::ROOT . '/php/web/expirychecker.php';
        $live = $site->run(static function () use ($script) {
            parse_str('expiry=15/6/03&amp;amp;Owner=ann@example.org&amp;amp;url=/fees', $_GET);
            $_SERVER['HTTP_REFERER'] = 'http://example.org/';
            ob_start();
            require $script;
            ob_end_clean();
            return tally_admin('expiry_list')['live'];
        });
        $this->assertSame(['http://example.org/fees' => 'ann@example.org'], array_column($live, 'owner', 'url'));
    }
}
