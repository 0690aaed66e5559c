<?php

/**
 * A contact form that tells the admin, at most twice a day however many write.
 */

declare(strict_types=1);

namespace Example;

require __DIR__ . '/layout.php';

lazyRecordHit();

if (field('message') === '') {
    page('Contact', '<form method="post"><textarea name="message" required></textarea> <button>Send</button></form>');
    return;
}
// A real site would save the message here.
AdminMessageNotify();
page('Thank you', '<p>We have your message.');
