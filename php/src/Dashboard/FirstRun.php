<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Exception;

/**
 * What to do on a site that has counted nothing yet.
 *
 * @internal
 */
final class FirstRun
{
    /** Null if there is a store to show. A script makes none, since it may run as another user than the site. */
    public static function unlessReady(): ?string
    {
        if (!extension_loaded('tally')) {
            $remedy = 'Add extension=tally to php.ini, and reload PHP.';
            return Html::section('The extension is not loaded', Html::note($remedy));
        }
        try {
            tally_admin(PHP_SAPI === 'cli' ? 'require_store' : 'now');
            return null;
        } catch (Exception $error) {
            if ($error->getCode() !== Exception::NO_STORE) {
                return Html::section('The store cannot be opened', Html::problem($error->getMessage()));
            }
            return self::steps(Html::note(ucfirst($error->getMessage()) . '.'));
        }
    }

    public static function steps(string $moreHtml = ''): string
    {
        return Html::section('Nothing has been counted yet', <<<HTML
            <ol>
            <li>Put <code>tally_view();</code> into the PHP that serves your pages.
            <li>Open one of them in a browser.
            <li>Reload this page.
            </ol>
            <p>If nothing appears, run <code>tally check</code>. It says what is wrong, and how to mend it.</p>
            $moreHtml
            HTML);
    }
}
