<?php

declare(strict_types=1);

namespace Tally\Dashboard;

use Tally\Text;

/**
 * The query of a view. Parameters that are not the dashboard's may be the application's route, and stay in every link.
 *
 * @internal
 */
final class Address
{
    private const OWN = ['show', 'period', 'from', 'to', 'key', 'find', 'skip', 'csv'];

    /**
     * @param array<array-key, mixed> $query
     * @param string $prefix Of the dashboard's own parameters. The other methods take names without it.
     */
    public function __construct(private readonly array $query, private readonly string $prefix)
    {
    }

    /** A parameter's name in a form, as HTML. */
    public function field(string $name): string
    {
        return htmlspecialchars($this->prefix . $name);
    }

    /** '' if it is missing, or no text. */
    public function text(string $name): string
    {
        $name = $this->prefix . $name;
        return is_string($this->query[$name] ?? null) ? $this->query[$name] : '';
    }

    /** How many rows of a list come before those that are shown. */
    public function skip(): int
    {
        $text = trim($this->text('skip'));
        if (preg_match('/^\d{0,9}$/', $text) !== 1) {
            throw new BadAddress("\"$text\" is no number of rows to skip.");
        }
        return (int) $text;
    }

    /** @param array<string, string> $changes '' removes a parameter. */
    public function with(array $changes): self
    {
        $query = $this->query;
        foreach ($changes as $name => $value) {
            if ($value === '') {
                unset($query[$this->prefix . $name]);
            } else {
                $query[$this->prefix . $name] = $value;
            }
        }
        return new self($query, $this->prefix);
    }

    /** The overview, as it first appears. */
    public function start(): self
    {
        return $this->with(array_fill_keys(self::OWN, ''));
    }

    /** Another view, of the same period. */
    public function ofView(string $view): self
    {
        return $this->with(['show' => $view, 'key' => '', 'find' => '', 'skip' => '', 'csv' => '']);
    }

    /** A form would change any bytes of a key that are not text, so those are percent-encoded. */
    public function ofPage(string $key): self
    {
        $isText = Text::visible($key) === $key;
        $spelling = $isText ? str_replace('%', '%25', $key) : rawurlencode($key);
        return $this->ofView('page')->with(['key' => $spelling]);
    }

    public function key(): string
    {
        return rawurldecode($this->text('key'));
    }

    public function href(): string
    {
        return '?' . http_build_query($this->query, arg_separator: '&');
    }

    /** Hidden inputs that keep this address's parameters when a form is sent. */
    public function hiddenFields(): string
    {
        $html = '';
        foreach (array_filter(explode('&', substr($this->href(), 1))) as $parameter) {
            $parts = explode('=', $parameter, 2);
            $name = htmlspecialchars(urldecode($parts[0]));
            $value = htmlspecialchars(urldecode($parts[1] ?? ''));
            $html .= "<input type=\"hidden\" name=\"$name\" value=\"$value\">";
        }
        return $html;
    }
}
