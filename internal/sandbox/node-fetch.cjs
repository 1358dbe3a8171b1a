// Before 22.21, Node's fetch ignores proxy variables. This gives it a dispatcher
// that tunnels through the proxy. Nothing is loaded until the first fetch.
const nativeFetch = globalThis.fetch;
const dispatcher = Symbol.for('undici.globalDispatcher.1');
let prepared = false;

function connect({ hostname, port, protocol }, done) {
  const net = require('node:net');
  const host = hostname.replace(/^\[|\]$/g, '');
  const secure = protocol === 'https:';
  port = port || (secure ? 443 : 80);
  const settle = (socket, ready, next) => socket.once('error', done).once(ready, () => next(socket.off('error', done)));
  const finish = (socket) => {
    if (!secure) return done(null, socket);
    const options = { socket, host, servername: net.isIP(host) ? undefined : host, ALPNProtocols: ['http/1.1'] };
    settle(require('node:tls').connect(options), 'secureConnect', (tls) => done(null, tls));
  };
  if ((process.env.NO_PROXY || '').split(',').includes(host)) {
    return settle(net.connect({ host, port }), 'connect', finish);
  }
  const proxy = new URL(process.env.HTTPS_PROXY);
  require('node:http')
    .request({
      host: proxy.hostname,
      port: proxy.port,
      method: 'CONNECT',
      path: `${net.isIPv6(host) ? `[${host}]` : host}:${port}`,
      headers: { 'Proxy-Authorization': `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` },
    })
    .once('error', done)
    .once('connect', (response, socket) => {
      if (response.statusCode === 200) return finish(socket);
      socket.destroy();
      done(new Error(`the proxy answered ${response.statusCode}`));
    })
    .end();
}

if (nativeFetch && process.env.HTTPS_PROXY && !process.allowedNodeEnvironmentFlags.has('--use-env-proxy')) {
  globalThis.fetch = function fetch(...args) {
    if (!prepared) {
      prepared = true;
      new Headers(); // loads Node's HTTP client, which sets its default dispatcher
      const Agent = globalThis[dispatcher]?.constructor;
      if (Agent?.name === 'Agent') globalThis[dispatcher] = new Agent({ connect });
    }
    return nativeFetch(...args);
  };
}
