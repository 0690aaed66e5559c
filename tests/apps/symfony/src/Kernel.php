<?php

namespace App;

use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;
use Symfony\Component\Security\Core\User\InMemoryUser;

/** An application with two logins. Its environment is `tally`, or `own` for Symfony's own limiter. */
final class Kernel extends \Symfony\Component\HttpKernel\Kernel
{
    use \Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;

    public function registerBundles(): iterable
    {
        yield new \Symfony\Bundle\FrameworkBundle\FrameworkBundle();
        yield new \Symfony\Bundle\SecurityBundle\SecurityBundle();
        yield new \Tally\Symfony\TallyBundle();
    }

    /** As a worker does, it leaves the process running. */
    public function serve(Request $request): Response
    {
        $response = $this->handle($request);
        $this->terminate($request, $response);
        return $response;
    }

    /** Returns `in`, `wrong`, or the minutes for which the login is refused. */
    public function logIn(
        string $username,
        string $password = 'wrong',
        string $path = '/login',
        string $from = '203.0.113.9',
        array &$cookies = []
    ): string|int {
        $server = ['CONTENT_TYPE' => 'application/json', 'REMOTE_ADDR' => $from];
        $body = json_encode(compact('username', 'password'));
        $response = $this->serve(Request::create($path, 'POST', [], $cookies, [], $server, $body));
        foreach ($response->headers->getCookies() as $cookie) {
            $cookies[$cookie->getName()] = $cookie->getValue();
        }
        $text = $response->getContent();
        return match (true) {
            $text === 'Welcome' => 'in',
            str_contains($text, 'Invalid credentials') => 'wrong',
            preg_match('/again in (\d+) minute/', $text, $found) === 1 => (int) $found[1],
            default => $text,
        };
    }

    public function welcome(): Response
    {
        return new Response('Welcome');
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', ['secret' => 's', 'router' => ['utf8' => true], 'messenger' => false]);
        $container->services()->set(Users::class);
        $container->services()->set(TokenAuthenticator::class);
        $throttling = $this->environment === 'tally' ? ['limiter' => \Tally\Symfony\LoginLimiter::class] : [];
        $security = [
            'password_hashers' => [InMemoryUser::class => ['algorithm' => 'bcrypt', 'cost' => 8]],
            'providers' => ['users' => ['id' => Users::class]],
            'firewalls' => [
                'admin' => ['pattern' => '^/admin', 'stateless' => true, 'json_login' => ['check_path' => '/admin']],
                'main' => [
                    'stateless' => true,
                    'json_login' => ['check_path' => '/login'],
                    'custom_authenticators' => [TokenAuthenticator::class],
                    'login_throttling' => $throttling,
                ],
            ],
        ];
        if (self::MAJOR_VERSION < 6) {
            $security['enable_authenticator_manager'] = true;
        }
        $container->extension('security', $security);
        $container->import('../*.yaml');
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('login', '/login')->controller('kernel::welcome');
        $routes->add('admin', '/admin')->controller('kernel::welcome');
    }
}
