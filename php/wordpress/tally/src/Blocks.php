<?php

declare(strict_types=1);

namespace Tally\WordPress;

use WP_Block;

/**
 * The count and the list as blocks. They are rendered here, and blocks.js has their controls.
 */
final class Blocks
{
    public static function register(): void
    {
        register_block_type('tally/views', [
            'api_version' => 3,
            'attributes' => [
                'days' => ['type' => 'integer', 'default' => 0],
                'show' => ['type' => 'string', 'default' => 'views'],
            ],
            'uses_context' => ['postId'],
            'render_callback' => self::views(...),
        ]);
        register_block_type('tally/most-read', [
            'api_version' => 3,
            'attributes' => [
                'count' => ['type' => 'integer', 'default' => 5],
                'days' => ['type' => 'integer', 'default' => 30],
                'type' => ['type' => 'string', 'default' => 'post'],
            ],
            'render_callback' => self::mostRead(...),
        ]);
        add_action('enqueue_block_editor_assets', self::enqueueControls(...));
    }

    /** @param array<array-key, mixed> $attributes */
    private static function views(array $attributes, string $content, WP_Block $block): string
    {
        return self::wrapped(Markup::views(['id' => $block->context['postId'] ?? 0] + $attributes));
    }

    /** @param array<array-key, mixed> $attributes */
    private static function mostRead(array $attributes): string
    {
        return self::wrapped(Markup::mostRead($attributes));
    }

    private static function wrapped(string $html): string
    {
        return $html === '' ? '' : '<div ' . get_block_wrapper_attributes() . ">$html</div>";
    }

    private static function enqueueControls(): void
    {
        $needs = ['wp-blocks', 'wp-block-editor', 'wp-components', 'wp-element', 'wp-i18n', 'wp-server-side-render'];
        wp_enqueue_script('tally-blocks', Plugin::url('blocks.js'), $needs, (string) phpversion('tally'));
    }
}
