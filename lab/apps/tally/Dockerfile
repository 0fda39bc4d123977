FROM localhost:5000/python:3
WORKDIR /app
COPY requirements.txt /app/
RUN pip install -r requirements.txt
COPY tally/ /app/tally/
ENV PYTHONUNBUFFERED=1
USER 10001
ENTRYPOINT ["python3"]
