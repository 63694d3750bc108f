"""RabbitMQ: what is declared, and both ends of a request."""
