const { createHmac } = require('node:crypto')
const fs = require('node:fs')
const http = require('node:http')

const { BIND = '127.0.0.1', NOTICES = '/var/board/notices.json', SIGNING_KEY } = process.env
const sign = (text) => createHmac('sha256', SIGNING_KEY).update(text).digest('hex')
const notices = fs.existsSync(NOTICES) ? JSON.parse(fs.readFileSync(NOTICES)) : []

const routes = {
  'GET /healthz': () => ({ status: 'ok' }),
  'GET /notices': () => ({ notices }),
  'POST /notices': (body) => {
    const { text } = JSON.parse(body)
    const notice = { text, signature: sign(text) }
    fs.writeFileSync(NOTICES, JSON.stringify([...notices, notice]))
    notices.push(notice)
    return notice
  },
}

async function answer(request, response) {
  const route = routes[`${request.method} ${request.url}`]
  const body = Buffer.concat(await request.toArray())
  response.setHeader('Content-Type', 'application/json')
  try {
    response.statusCode = route ? 200 : 404
    response.end(JSON.stringify(route ? route(body) : { error: 'no such route' }))
  } catch (error) {
    console.error(`${request.method} ${request.url}: ${error.message}`)
    response.statusCode = 500
    response.end('{"error": "internal"}')
  }
}

process.on('SIGTERM', () => process.exit(0))
http.createServer(answer).listen(3000, BIND, () => console.log('listening'))
