from ..doors.routes import Routes

routes = Routes()
