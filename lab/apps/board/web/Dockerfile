FROM localhost:5000/nginx:1
COPY site.conf /etc/nginx/conf.d/
COPY index.html /srv/board/
