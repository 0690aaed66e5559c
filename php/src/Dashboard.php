<?php

declare(strict_types=1);

namespace Tally;

use Tally\Dashboard\Address;
use Tally\Dashboard\BadAddress;
use Tally\Dashboard\Calendar;
use Tally\Dashboard\Csv;
use Tally\Dashboard\FirstRun;
use Tally\Dashboard\Html;
use Tally\Dashboard\Layout;
use Tally\Dashboard\Response;
use Tally\Dashboard\Views;

/**
 * Read-only pages about this site. They have no login of their own, so serve them behind the application's.
 *
 * They need no script, load nothing from elsewhere, and link to each other by the query alone, so any route will do. In
 * each method, $query is used in place of $_GET.
 */
final class Dashboard
{
    /** @param string $prefix Keeps the dashboard's parameters apart from those of the application's route. */
    public function __construct(private readonly string $title = 'Tally', private readonly string $prefix = 'tally_')
    {
    }

    /**
     * Answers the request, with its status and headers.
     *
     * @param array<array-key, mixed>|null $query
     */
    public function send(?array $query = null): void
    {
        $response = $this->respond($query);
        http_response_code($response->status);
        foreach ($response->headers as $name => $value) {
            header("$name: $value");
        }
        echo $response->body;
    }

    /**
     * The answer, for a framework to send.
     *
     * @param array<array-key, mixed>|null $query
     */
    public function respond(?array $query = null): Response
    {
        return $this->answer(new Address($query ?? $_GET, $this->prefix), isAlwaysHtml: false);
    }

    /**
     * A whole HTML document, for a caller that sets no headers. A download is then a page with a link to the file.
     *
     * @param array<array-key, mixed>|null $query
     */
    public function render(?array $query = null): string
    {
        return $this->answer(new Address($query ?? $_GET, $this->prefix), isAlwaysHtml: true)->body;
    }

    private function answer(Address $address, bool $isAlwaysHtml): Response
    {
        $layout = new Layout($this->title, $address);
        $firstRun = FirstRun::unlessReady();
        if ($firstRun !== null) {
            return Response::html(200, $layout->withoutSite($firstRun));
        }
        // The flag is cleared so that tally_degraded() covers only the dashboard's reads, and is restored afterwards.
        $wasDegraded = tally_admin('replace_degraded', [false]) === true;
        try {
            $view = self::viewAt($address, new Calendar());
            if ($address->text('csv') === '') {
                return Response::html(200, $layout->around($view->html()));
            }
            return self::download($view, $address, $layout, $isAlwaysHtml);
        } catch (BadAddress $mistake) {
            $back = Html::link($address->start(), 'Start again');
            return Response::html(400, $layout->around(Html::problem($mistake->getMessage()) . "<p>$back</p>"));
        } catch (Exception $error) {
            return Response::html(503, $layout->around(Html::problem($error->getMessage())));
        } finally {
            tally_admin('replace_degraded', [$wasDegraded || tally_degraded()]);
        }
    }

    private static function viewAt(Address $address, Calendar $calendar): Views\View
    {
        return match ($address->text('show')) {
            '', 'page' => new Views\Traffic($address, $calendar),
            'pages' => new Views\Pages($address, $calendar),
            'referrers' => new Views\Referrers($address, $calendar),
            'now' => new Views\Now($address, $calendar),
            'limits' => new Views\Limits($address, $calendar),
            'health' => new Views\Upkeep($address, $calendar),
            default => throw new BadAddress("There is no view called \"{$address->text('show')}\"."),
        };
    }

    private static function download(Views\View $view, Address $address, Layout $layout, bool $isAlwaysHtml): Response
    {
        $name = $address->text('csv');
        $table = $view->table($name) ?? throw new BadAddress("This view has no table called \"$name\".");
        $back = '<p>' . Html::link($address->with(['csv' => '']), 'Back') . '</p>';
        // A CSV file cannot say that it is incomplete.
        if (!$table->isWhole) {
            $why = Html::problem('There is no file, since some of its figures are unknown.');
            return Response::html(503, $layout->around($why . $back));
        }
        $csv = Csv::of($table);
        $file = "tally-$name.csv";
        if (!$isAlwaysHtml) {
            return Response::csv($file, $csv);
        }
        // The CSV cannot be the body itself: served as HTML, a key in it would be taken for markup.
        $link = '<a href="data:text/csv;base64,' . base64_encode($csv) . "\" download=\"$file\">Save $file</a>";
        return Response::html(200, $layout->around(Html::section('Your file is ready', "<p>$link</p>$back")));
    }
}
