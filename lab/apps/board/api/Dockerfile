FROM localhost:5000/node:22
WORKDIR /app
COPY server.js /app/
EXPOSE 3000
CMD ["node", "server.js"]
